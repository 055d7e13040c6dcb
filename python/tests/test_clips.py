"""Splats that change with time."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import contents, facing, globe

import stipple
from stipple.dask import render_frames

CAMERA = stipple.Camera(
    [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 4], [0, 0, 0, 1]], [[80, 0, 32], [0, 80, 16], [0, 0, 1]], 64, 32
)


def ball():
    """It goes from x = -1 to 1 in two seconds, which CAMERA sees as 20 pixels a second."""
    return stipple.Splats.from_colors(
        [[-1, 0, 0]],
        [[1, 0, 0, 0]],
        [[0.1, 0.1, 0.1]],
        [0.95],
        [[1, 0, 0]],
        clip=stipple.Clip(2, frame_rate=10),
        motions={"velocity": (1, 0, 0)},
    )


def times_in(coverage):
    columns = coverage.sum(axis=-2)
    return 1 + (columns @ (np.arange(64) - 31.5)) / columns.sum(axis=-1) / 20


def swarm():
    splats = globe(20)
    random = np.random.default_rng(1)
    start = random.uniform(0.1, 1, 20)
    motions = {name: random.uniform(-1, 1, (20, 3)) for name in ("velocity", "acceleration", "jerk")}
    motions |= {
        "time": start + 0.25,
        "start": start,
        "end": start + 1,
        "fade": start,
        "spin": splats.quats[::-1],
    }
    arrays = (splats.means, splats.quats, splats.scales, splats.opacities, splats.sh)
    return stipple.Splats(*arrays, clip=stipple.Clip(3, frame_rate=24), motions=motions)


@pytest.mark.filterwarnings("ignore:only Stipple reads")
def test_motions_survive_selection_pickling_and_a_file():
    splats = swarm()
    stipple.write("swarm.ply", pickle.loads(pickle.dumps(splats[::2])))
    back = stipple.read("swarm.ply")
    assert back.clip == splats.clip == stipple.info("swarm.ply").clip
    for name in splats.motions.dtype.names:
        assert_allclose(back.motions[name], splats.motions[name][::2], atol=1e-5, err_msg=name)


@pytest.mark.filterwarnings("ignore:only Stipple reads")
def test_a_moment_follows_the_formula():
    splats = swarm()
    stipple.write("swarm.ply", splats)
    alive = splats[(splats.motions["start"] <= 1.25) & (splats.motions["end"] > 1.25)]
    motions, d = alive.motions, 1.25 - alive.motions["time"][:, None]
    means = alive.means + d * (motions["velocity"] + d * (motions["acceleration"] + d * motions["jerk"]))
    opacities = alive.opacities * np.exp(-0.5 * (d[:, 0] / motions["fade"]) ** 2)

    still = stipple.read("swarm.ply", time=1.25)
    assert still.clip is None and still.motions is None and 0 < len(still) < len(splats)
    assert_allclose(still.means, means[opacities > 1 / 255], atol=1e-4)
    assert_allclose(still.opacities, opacities[opacities > 1 / 255], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "value", "error", "words"),
    [
        ("clip", None, ValueError, "motions need a clip"),
        ("clip", 2.0, TypeError, "stipple.Clip"),
        ("motions", {"speed": 1}, ValueError, "no 'speed'"),
        ("motions", {"velocity": np.zeros((2, 3))}, ValueError, r"velocity must have shape \(1, 3\)"),
        ("motions", swarm().motions, ValueError, "must have shape"),
        ("motions", np.zeros(1), TypeError, "structured array"),
    ],
)
def test_bad_motions_are_refused(name, value, error, words):
    splats = ball()
    setattr(splats, name, value)
    with pytest.raises(error, match=words):
        stipple.write("out.ply", splats)


def test_a_sequence_is_written_and_read_at_its_rate():
    assert stipple.convert(ball(), "frames/%02d.ply", fps=2).frames == 4
    info = stipple.info("frames", source_fps=8)
    assert (info.duration, info.clip) == (0.5, stipple.Clip(0.5, frame_rate=8, is_sequence=True))
    assert_array_equal(info.clip.times(), [0, 0.125, 0.25, 0.375])
    stipple.convert("frames/%02d.ply", "last.ply", source_fps=8, time=0.4)
    assert stipple.info("last.ply").duration == 0
    assert_allclose(stipple.read("last.ply").means, [[0.5, 0, 0]], atol=1e-5)


@pytest.mark.parametrize("name", [None, "ball.stipple"])
def test_each_frame_has_its_time(name):
    if name:
        stipple.write(name, ball())
    with stipple.Scene(name or ball()) as scene:
        assert scene.timeline.duration == 2
        assert times_in(scene.render(CAMERA, time=0.5).coverage) == pytest.approx(0.5, abs=0.01)
        times = [1.5, 0.25, 1, 0.75]
        assert_allclose(
            times_in(scene.render_batch([CAMERA] * 4, time=times, outputs="coverage").coverage),
            times,
            atol=0.01,
        )
        with pytest.warns(stipple.StippleWarning, match="the moment at 0 s"):
            scene.render(CAMERA)
        with pytest.raises(stipple.ArgumentError, match="time must have shape"):
            scene.render_batch([CAMERA] * 2, time=times)
    with stipple.Scene(globe()) as scene:
        assert scene.timeline is None


def test_a_scene_files_clocks_run_on_that_of_the_source():
    stipple.write("ball.ply", ball())
    entity = {"splat": "ball.ply", "clock": {"offset": 0.25, "rate": 2}}
    Path("a.scene.json").write_text(json.dumps({"entities": [entity]}))
    with stipple.Scene("a.scene.json", clocks=[stipple.Clock(offset=1, rate=0.5, loop=True)]) as scene:
        assert times_in(scene.render(CAMERA, time=0.5).coverage) == pytest.approx(0.75, abs=0.01)
    with pytest.raises(stipple.ArgumentError, match="1 sources, but 2 clocks"):
        stipple.Scene("ball.ply", clocks=[None, None])


def test_a_cluster_plays_the_clip_along_its_cameras(client):
    stipple.write("ball.stipple", ball())
    render_frames(client, "ball.stipple", [facing()] * 3, "there", time=0.5, fps=2)
    with stipple.Scene("ball.stipple") as scene:
        for index, time in enumerate([0.5, 1, 1.5]):
            scene.render(facing(), time=time, repeatable=True).save(f"here/{index:05}.png")
    assert contents("there") == contents("here")
    assert len(set(contents("there").values())) == 3
