"""The add-on in Godot. .ci/platform/godot runs these, and godot/trial.gd is their other half."""

import json
import os
import re
import shutil
import socket
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sid

# Godot's nodes turn playbot by half a turn about x, so these are its camera in playbot's own axes.
FRONT = "--eye=0,-1,-4", "--target=0,0,0", "--up=0,-1,0", "--fov=40", "--size=640x360"
SIDE = "--eye=4,-1,0", "--target=0,0,0", "--up=0,-1,0", "--fov=40", "--size=200x300"


def godot(project, *arguments, **options):
    line = sid.command("godot", "--path", project, "--audio-driver", "Dummy", *arguments)
    return subprocess.Popen(line, env=sid.environment(project.parent, **sid.VALIDATED), text=True, **options)


def output_of(project, *arguments):
    with godot(project, *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as program:
        try:
            output = program.communicate(timeout=150)[0]
        except subprocess.TimeoutExpired:
            program.kill()
            output = program.communicate()[0]
    print(output)
    assert program.returncode == 0
    return output


def trial(project, *arguments, errors=0):
    output = output_of(
        project, "--resolution", "640x360", "--fixed-fps", "30", "-s", "trial.gd", "--", *arguments
    )
    assert "trial ended" in output
    assert not any(word in output for word in (*sid.COMPLAINTS, "leaked", "SCRIPT ERROR"))
    assert output.count("ERROR:") == errors
    return output


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """STIPPLE_GODOT_ZIP names a package to try, in place of the build."""
    folder = tmp_path_factory.mktemp("godot") / "stipple-godot"
    if "STIPPLE_GODOT_ZIP" in os.environ:
        zipfile.ZipFile(os.environ["STIPPLE_GODOT_ZIP"]).extractall(folder.parent)
    else:
        shutil.copytree(sid.ROOT / "integrations/godot/project", folder)
        (folder / "addons/stipple/linux").symlink_to(sid.ROOT / "build/bin")
        sid.stipple("demo", "--out", folder / "sample.stipple")
    shutil.copy(Path(__file__).with_name("godot") / "trial.gd", folder)
    sid.stipple("convert", sid.PLAYBOT, folder / "playbot.stipple")
    assert "ERROR" not in output_of(folder, "--headless", "--editor", "--quit-after", "200")
    return folder


@pytest.fixture
def url(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    temporary = " ".join(
        f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    folder = project.parent
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {port}.pid; events {{}}
        http {{
            access_log access.log; {temporary}
            server {{ listen 127.0.0.1:{port}; root {project.name}; }}
        }}""")
    server = subprocess.Popen(
        [sid.ROOT / "build/nginx/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
    )
    while not (folder / f"{port}.pid").exists():
        assert server.poll() is None
        time.sleep(0.01)
    yield f"http://127.0.0.1:{port}/"
    server.kill()
    server.wait()


def picture(project, name):
    shutil.copy(project / f"{name}.png", sid.PICTURES / f"godot-{name}.png")
    return sid.pixels(project / f"{name}.png")


def rendered(project, source, *flags):
    sid.stipple("render", project / source, *flags, "--out", project.parent / "render.png")
    return sid.pixels(project.parent / "render.png")


def assert_alike(name, ours, expected):
    """Black would flatter the score, so only the pixels that show something count."""
    shows = (ours + expected).sum(axis=-1) > 0
    score = sid.decibels(ours[shows], expected[shows])
    print(f"{name} is within {score:.1f} dB over {shows.sum()} pixels")
    assert shows.sum() > 5000 and score > 35


def test_streamed_playbot_stands_between_two_boxes_in_every_viewport(project, url):
    output = trial(project, "boxes", url + "playbot.stipple")
    assert (project.parent / "access.log").read_text().count('" 206 ') > 1
    expected = rendered(project, "playbot.stipple", *FRONT)
    both, boxes, splats = (picture(project, name) for name in ("both", "boxes", "splats"))
    no_box = boxes.sum(axis=-1) == 0
    assert_alike("beside the boxes", both[no_box], expected[no_box])

    solid = (
        np.abs(expected - rendered(project, "playbot.stipple", *FRONT, "--background", "1,1,1")).max(axis=-1)
        == 0
    )
    before, behind = solid & (boxes[..., 0] == 255), solid & (boxes[..., 2] == 255)
    assert before.sum() > 1000 and (both[before] == (255, 0, 0)).all()
    assert behind.sum() > 1000 and sid.decibels(both[behind], splats[behind]) > 35
    assert sid.decibels(picture(project, "glass")[solid], splats[solid]) > 35
    assert sid.decibels(picture(project, "multisampled"), both) > 30

    assert_alike("the first viewport", picture(project, "first"), expected)
    assert_alike("the second", picture(project, "other"), rendered(project, "playbot.stipple", *SIDE))
    assert_alike(
        "orthographic",
        picture(project, "orthographic"),
        rendered(project, "playbot.stipple", *FRONT, "--ortho", 3),
    )
    assert "saved effects: 0" in output


def test_nodes_that_overlap_are_sorted_as_one(project):
    trial(project, "two_nodes", "res://playbot.stipple")
    entities = [{"splat": "playbot.stipple", "translation": [side, 0, 0]} for side in (0.1, -0.1)]
    (project / "two.scene.json").write_text(json.dumps({"entities": entities}))
    assert_alike("two nodes", picture(project, "two"), rendered(project, "two.scene.json", *FRONT))


def test_a_clip_plays_by_its_own_clock(project):
    for frame in range(4):
        sid.stipple(
            "convert", sid.PLAYBOT, f"--rotate=0,{20 * frame},0", project.parent / f"turn/{frame}.ply"
        )
    sid.stipple("convert", project.parent / "turn", "--source-fps", 8, project / "turn.stipple")
    output = trial(project, "clip", "res://turn.stipple")
    played, duration = map(float, re.search(r"played: (\S+) of (\S+)", output).groups())
    assert duration == 0.5 and played == pytest.approx(12 / 30 / 2, abs=0.02)
    moment = float(re.search(r"paused at: (\S+)", output)[1])
    paused, looped = picture(project, "paused"), picture(project, "looped")
    assert_alike("paused", paused, rendered(project, "turn.stipple", *FRONT, "--time", moment))
    assert_alike("looped", looped, rendered(project, "turn.stipple", *FRONT, "--time", 0.05))
    assert sid.decibels(paused, looped) < 30


def test_a_bad_source_is_an_error_in_the_log_and_a_good_one_then_stands_upright(project, url):
    (project / "cut.stipple").write_bytes((project / "playbot.stipple").read_bytes()[:100])
    sources = "res://missing.ply", "res://cut.stipple", "res://sample.gd", url + "missing.stipple"
    output = trial(project, "bad_sources", "res://playbot.stipple", *sources, errors=len(sources))
    for source in sources:
        assert re.search(f"ERROR: Stipple: .*{source.rsplit('/', 1)[1]}", output)
    assert sid.decibels(picture(project, "upright"), rendered(project, "playbot.stipple", *FRONT)) > 25


def test_worlds_that_share_a_compositor_keep_their_splats_and_release_idle_views(project, monkeypatch):
    # With two worlds, Godot's own copies fail this check even where there is no add-on.
    monkeypatch.setitem(sid.VALIDATED, "VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "false")
    output = trial(project, "worlds", "res://playbot.stipple")
    assert picture(project, "shown").any() and not picture(project, "hidden").any()
    assert "idle views released: 2" in output


def test_a_handler_may_change_the_source_of_another_node_that_waits_for_the_same(project):
    trial(project, "replaced_in_handler", "res://playbot.stipple", errors=1)


def test_adding_and_freeing_a_node_100_times_leaks_nothing(project):
    output = trial(project, "churn", "res://playbot.stipple")
    early, late = re.findall(r"held: (.*)", output)
    assert early == late and json.loads(late)[1] == 0
    # The GPU's memory is the process's on lavapipe, and one scene that stayed would take more than this.
    early, late = map(int, re.findall(r"resident: (.*)", output))
    assert late - early < 16 << 20


@pytest.mark.parametrize("mode", [[], ["--editor", "sample.tscn"]], ids=["game", "editor"])
def test_the_sample_is_drawn(project, mode, request):
    with open(project.parent / "sample.log", "w") as log:
        program = godot(project, *mode, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        # Panels, a sky and a ball have few colours.
        while (
            len(np.unique(sid.screenshot(f"godot-{request.node.callspec.id}.png").reshape(-1, 3), axis=0))
            < 15000
        ):
            assert program.poll() is None and time.monotonic() < deadline
            time.sleep(2)
    finally:
        program.kill()
        program.wait()
    assert "Stipple" not in (project.parent / "sample.log").read_text().replace("Stipple sample", "")
