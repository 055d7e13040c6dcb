"""Cleaning, first views, and what goes to a client."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import globe, world_means

import stipple


def test_convert_edits_and_keeps_the_chosen_view():
    stipple.write("a.ply", globe(2000))
    edits = {
        "cut_sphere": [(1, 0, 0, 0.5), (-1, 0, 0, 0.5)],
        "cut_box": [(-2, 0.8, -2), (2, 2, 2)],
        "where": "z > 0",
    }
    stipple.convert("a.ply", "b.ply", **edits, crop_sphere=(0, 0, 0, 2), max_size=1, clean=True)
    x, y, z = world_means(stipple.read("b.ply")).T
    assert len(x) > 500 and abs(x).max() < 0.9 and y.max() < 0.8 and z.min() > 0

    stipple.convert("a.ply", "c.stipple", up="z", eye=(0, -4, 1), target=(0, 0, 0), upright=True)
    info = stipple.info("c.stipple")
    assert (info.estimated_up, info.is_up_sure, info.kind) == ((0, -1, 0), True, "object")
    assert info.start == ((0, -1, -4), (0, 0, 0))
    assert info.bytes == Path("c.stipple").stat().st_size
    with stipple.Scene("c.stipple") as scene:
        assert scene.first_view().camera.position == pytest.approx(info.start[0])
    with pytest.raises(ValueError, match="together"):
        stipple.convert("a.ply", "d.ply", eye=(0, 0, 0))


def test_panoramas_orthophotos_and_depth():
    scene = stipple.Scene(globe())
    inside = stipple.Camera(np.eye(4), np.eye(3), 32, 16, camera_model="equirect")
    frame = scene.render(inside)
    assert np.median(frame.depth) == pytest.approx(1, abs=0.05)
    frame.save("a.jpg")
    frame.save_depth("a.tif")
    assert Path("a.jpg").read_bytes()[:2] == b"\xff\xd8" and Path("a.tif").read_bytes()[:2] == b"II"
    camera = scene.top_down(0.1, "plan.tif", depth="depth.tif", up="z")
    assert camera.camera_model == "ortho" and 20 < camera.width < 40 and Path("depth.tif").exists()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_film_appears_whole_or_not_at_all():
    frames = [np.full((16, 16, 4), 255, np.uint8)] * 3
    with pytest.raises(ValueError, match="cannot follow"):
        stipple.write_film("a.mp4", [*frames, frames[0][:8]])
    assert not Path("a.mp4").exists()
    stipple.write_film("a.mp4", iter(frames), fps=5)
    assert Path("a.mp4").read_bytes()[4:8] == b"ftyp"


def test_publish_takes_the_options_of_convert():
    stipple.write("a.ply", globe())
    try:
        report = stipple.publish("a.ply", "site", title="A & B", credit="CC0", up="-y", where="x > 0")
    except stipple.UnsupportedError:
        pytest.skip("needs a build that had npm")
    assert report.splats_written < 300
    assert "<h1>A &#38; B</h1><p>CC0</p>" in report.path.read_text()
