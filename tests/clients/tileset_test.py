"""CesiumJS draws our tileset of a real capture as we draw the capture, and the official validator accepts it.

The environment is that of web_test.py. The capture is among the test data in ../shared.
"""

import base64
import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from web_test import CHROMIUM, MODULES, STIPPLE, psnr_between, serving, stipple, visit

CAPTURE = Path(__file__).resolve().parents[3] / "shared/data/captures/playbot-31k/playbot-31k.ply"
SPLATS, SH_DEGREE = 31_000, 2

pytestmark = [
    pytest.mark.skipif(
        not (STIPPLE and CHROMIUM and (MODULES / "cesium").is_dir()),
        reason="needs the program, Chromium and the npm packages",
    ),
    pytest.mark.skipif(not CAPTURE.is_file(), reason="needs the test data in ../shared"),
]

PLACE = [48.8584, 2.2945, 80]

# CesiumJS blurs less than trainers do, and leaves out splats of under a pixel. That alone brings a small
# picture below the least PSNR.
SIZE, FOV = 800, 40
LEAST_PSNR = 30

# These are in the capture's axes, which are east, down and north. The eyes are south-east of it, and above.
TARGET = np.array([0, -0.4, 0])
NEAR_EYE = np.array([0.8, -1.3, -1.9])
FAR_EYE = TARGET + 25 * (NEAR_EYE - TARGET)


def axes_from(eye):
    """Returns the right, down and forward of a camera that looks at the target."""
    forward = (TARGET - eye) / np.linalg.norm(TARGET - eye)
    right = np.cross([0, 1, 0], forward)
    right /= np.linalg.norm(right)
    return right, np.cross(forward, right), forward


def cesium_camera(eye):
    _, down, forward = axes_from(eye)
    return {name: [x, z, -y] for name, (x, y, z) in {"eye": eye, "forward": forward, "up": -down}.items()}


def render(folder, source, name):
    focal = SIZE / 2 / math.tan(math.radians(FOV / 2))
    camera = {"width": SIZE, "height": SIZE, "fx": focal, "fy": focal, "position": NEAR_EYE.tolist()}
    rotation = np.stack(axes_from(NEAR_EYE), 1).tolist()
    (folder / "cameras.json").write_text(json.dumps([camera | {"rotation": rotation}]))
    stipple(folder, "render", source, "--cameras=cameras.json", "--filter=trained", "--out", name)
    return name


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tileset")
    stipple(folder, "convert", CAPTURE, "site/tileset.json", "--place", ",".join(map(str, PLACE)))
    return folder


@pytest.fixture(scope="module")
def seen(folder):
    """Returns what CesiumJS drew from afar, and then from near by. It saves far.png and near.png."""
    cameras = [cesium_camera(FAR_EYE), cesium_camera(NEAR_EYE)]
    view = {"url": "/files/site/tileset.json", "place": PLACE, "size": SIZE, "fov": FOV, "cameras": cameras}
    with serving(folder) as server:
        (kind, body), console = visit(server, view, folder, "cesium.html")
    assert kind == "/seen", (body, console)
    assert console == []
    seen = dict(zip(("far", "near"), json.loads(body), strict=True))
    for name, frame in seen.items():
        (folder / f"{name}.png").write_bytes(base64.b64decode(frame.pop("picture").partition(",")[2]))
    return seen


@pytest.fixture(scope="module")
def psnr(folder, seen):
    return psnr_between(render(folder, CAPTURE, "own.png"), "near.png", folder)


def test_cesium_draws_the_capture_upright_and_in_its_place(psnr):
    assert psnr > LEAST_PSNR


def test_a_capture_that_stood_two_centimetres_aside_would_not_pass(folder, seen):
    stipple(folder, "convert", CAPTURE, "aside.ply", "--translate=0.02,0,0")
    assert psnr_between(render(folder, "aside.ply", "aside.png"), "near.png", folder) < LEAST_PSNR - 3


def test_cesium_draws_the_sh(folder, seen, psnr):
    assert seen["near"]["shDegree"] == SH_DEGREE
    stipple(folder, "convert", CAPTURE, "matte.ply", "--sh-degree=0")
    assert psnr_between(render(folder, "matte.ply", "matte.png"), "near.png", folder) < psnr - 3


def test_cesium_refines_as_the_camera_nears(seen):
    assert seen["far"]["splats"] < SPLATS / 4
    assert seen["near"]["splats"] == SPLATS


def innermost(issues):
    for issue in issues:
        yield from innermost(issue["causes"]) if issue.get("causes") else [issue]


def test_the_validator_complains_only_of_attribute_names(folder):
    """Its glTF validator is older than KHR_gaussian_splatting, and it exits with 0 whatever it finds."""
    main = MODULES / "3d-tiles-validator/build/main.js"
    command = ["node", main, "--tilesetFile", "site/tileset.json", "--reportFile", "report.json"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
    issues = list(innermost(json.loads((folder / "report.json").read_text())["issues"]))
    # Its notes, that it knows neither extension and so no use for the buffer view, have a lower severity.
    issues = [issue for issue in issues if issue["severity"] != "INFO"]
    known = [
        issue
        for issue in issues
        if "Invalid attribute name" in issue["message"]
        and "/attributes/KHR_gaussian_splatting:" in issue["path"]
    ]
    assert known, "it did not look inside the tiles"
    assert [issue for issue in issues if issue not in known] == []
