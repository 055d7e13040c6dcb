"""Other programs open our films and TIFFs, and find in them what we drew. STIPPLE names the program."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from web_test import psnr_between, stipple, write_ply

Image = pytest.importorskip("PIL.Image")

pytestmark = pytest.mark.skipif(not os.environ.get("STIPPLE"), reason="needs the program")


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffmpeg")
@pytest.mark.parametrize(("name", "codec", "width"), [("a.mp4", "h264", 320), ("a b.webm", "vp9", 321)])
def test_a_film_has_its_frames_rate_and_colours(name, codec, width, tmp_path):
    centres = np.random.default_rng(0).normal(size=(3000, 3))
    write_ply(tmp_path / "a.ply", centres / np.linalg.norm(centres, axis=1, keepdims=True))
    for out in (name, "frames"):
        stipple(tmp_path, "render", "a.ply", "--orbit=6", f"--size={width}x240", "--fps=24", "--out", out)
    probe = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", tmp_path / name]
    (stream,) = json.loads(subprocess.check_output(probe))["streams"]
    wanted = {
        "codec_name": codec,
        "nb_read_frames": "6",
        "r_frame_rate": "24/1",
        "pix_fmt": "yuv420p",
        "width": width + width % 2,
    }
    wanted |= {
        "color_space": "bt709",
        "color_primaries": "bt709",
        "color_transfer": "iec61966-2-1",
        "color_range": "tv",
    }
    assert {key: stream.get(key) for key in wanted} == wanted

    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", name, "-start_number", "0", "%d.png"], cwd=tmp_path, check=True
    )
    for index in range(6):
        Image.open(tmp_path / f"{index}.png").crop((0, 0, width, 240)).save(tmp_path / "frame.png")
        assert psnr_between("frame.png", f"frames/{index:05}.png", tmp_path) > 35


def test_an_orthophoto_puts_a_marker_at_its_coordinates_and_height(tmp_path):
    markers = np.array([[100.0, 203, 1], [124, 200, 2.5]])
    write_ply(tmp_path / "a.ply", markers)
    said = stipple(tmp_path, "render", "a.ply", "--up=z", "--top-down=0.01", "--out=a.tif", "--depth=d.tif")
    height = float(said.partition("height of ")[2].partition(",")[0])
    picture = Image.open(tmp_path / "a.tif")
    (_, _, _, east, north, _), (size, _, _) = picture.tag_v2[33922], picture.tag_v2[33550]
    light, depth = np.asarray(picture)[..., 0].astype(float), np.asarray(Image.open(tmp_path / "d.tif"))
    assert depth.dtype == np.float32 and picture.width > 2048
    for x, y, z in markers:
        rows, columns = np.nonzero(abs(depth - (height - z)) < 1e-3)
        weights = light[rows, columns]
        assert east + size * (np.average(columns, weights=weights) + 0.5) == pytest.approx(x, abs=1e-3)
        assert north - size * (np.average(rows, weights=weights) + 0.5) == pytest.approx(y, abs=1e-3)


@pytest.mark.parametrize("first", ["survey.ply", "local.ply"])
def test_sources_in_different_systems_lie_in_their_places_on_an_orthophoto(first, tmp_path):
    write_ply(tmp_path / "a.ply", np.array([[1.0, 3, 1]]))
    write_ply(tmp_path / "b.ply", np.array([[4.0, 1, 2.5]]))
    for name in ("a.ply", "b.ply"):
        stipple(tmp_path, "convert", name, name, "--translate=400000,5000000,0")
    stipple(tmp_path, "convert", "a.ply", "survey.ply", "--crs=EPSG:32633")
    stipple(tmp_path, "convert", "a.ply", "local.ply", "--crs=EPSG:32633", "--to-crs=local")
    stipple(tmp_path, "convert", "b.ply", "next.stipple", "--crs=EPSG:32633", "--to-crs=EPSG:32632")
    assert json.loads(stipple(tmp_path, "info", "next.stipple", "--json"))["georeference"] == {
        "place": None,
        "crs": "EPSG:32632",
        "name": "WGS 84 / UTM zone 32N",
        "unit": "metre",
        "heights": "ellipsoid",
        "verticalDatum": None,
    }
    stipple(tmp_path, "render", first, "next.stipple", "--top-down=0.01", "--out=a.tif")
    picture = Image.open(tmp_path / "a.tif")
    tags = picture.tag_v2
    assert tags[34735][-4:] == (3072, 0, 1, 32633)
    if first == "local.ply":
        to_map = np.reshape(tags[34264], (4, 4))[:2, [0, 1, 3]]
    else:
        to_map = np.array([[tags[33550][0], 0, tags[33922][3]], [0, -tags[33550][1], tags[33922][4]]])
    light = np.asarray(picture)[..., 0].astype(float)
    rows, columns = np.nonzero(light)
    places = (to_map @ [columns + 0.5, rows + 0.5, np.ones(len(rows))]).T - (400000, 5000000)
    for marker in ((1, 3), (4, 1)):
        near = np.linalg.norm(places - marker, axis=1) < 1
        assert np.average(places[near], 0, light[rows, columns][near]) == pytest.approx(marker, abs=3e-3)
