import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import stipple

K = [[100, 0, 30], [0, 110, 20], [0, 0, 1]]


def test_a_trainers_file_becomes_world_to_camera_and_back():
    # It stands at x = 5 and looks along -x.
    entry = {"width": 64, "height": 48, "fx": 100, "fy": 110, "img_name": "café"}
    entry |= {"position": [5, 1, 2], "rotation": [[0, 0, -1], [0, 1, 0], [1, 0, 0]]}
    Path("in.json").write_text(json.dumps([entry]))
    (camera,) = stipple.read_cameras("in.json")
    assert_allclose(camera.viewmat @ [2, 1, 3, 1], [1, 0, 3, 1])
    assert_allclose(camera.K, [[100, 0, 32], [0, 110, 24], [0, 0, 1]])
    stipple.write_cameras("out.json", [camera])
    assert json.loads(Path("out.json").read_bytes()) == [{**entry, "cx": 32, "cy": 24}]


def test_look_at_puts_the_target_ahead_and_the_sky_on_top():
    eye = np.array([4e6, 3, 0])
    camera = stipple.Camera.look_at(eye, eye + (0, 2, 0), up=(0, 0, 1), width=80, height=60, fov=90)
    assert_allclose(camera.viewmat @ [*eye + (0, 2, 1), 1], [0, -1, 2, 1], atol=1e-9)
    assert_allclose(camera.K, [[30, 0, 40], [0, 30, 30], [0, 0, 1]])
    assert_allclose(camera.position, eye)


@pytest.mark.parametrize(
    ("viewmat", "intrinsics", "words"),
    [
        (np.eye(3), K, r"viewmat must have shape \(4, 4\) or \(3, 4\)"),
        (np.eye(4) + np.eye(4, k=-3), K, "transposed"),
        (np.diag([2, 2, 2, 1]), K, "without a scale"),
        (np.full((4, 4), np.nan), K, "finite"),
        (np.eye(4), np.transpose(K), r"K must be \[\[fx, 0, cx\]"),
    ],
)
def test_a_bad_matrix_is_refused(viewmat, intrinsics, words):
    with pytest.raises(ValueError, match=words):
        stipple.Camera(viewmat, intrinsics, 64, 48)
