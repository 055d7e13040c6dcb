import errno
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import contents, facing, globe, run_script

import stipple


def test_a_ply_has_the_trainers_layout():
    splats = globe(sh_degree=1)
    stipple.write("a.ply", splats)
    header, _, body = Path("a.ply").read_bytes().partition(b"end_header\n")
    names = [line.split()[2] for line in header.decode().splitlines() if line.startswith("property")]
    rows = np.frombuffer(body, [(name, "<f4") for name in names])

    def columns(prefix):
        return np.column_stack([rows[name] for name in names if name.startswith(prefix)])

    assert_array_equal(columns(("x", "y", "z")), splats.means)
    assert_allclose(columns("rot_"), splats.quats, atol=1e-6)
    assert_allclose(np.exp(columns("scale_")), splats.scales, rtol=1e-6)
    assert_allclose(1 / (1 + np.exp(-rows["opacity"])), splats.opacities, rtol=1e-6)
    assert_array_equal(columns("f_dc_"), splats.sh[:, 0])
    assert_array_equal(columns("f_rest_"), splats.sh[:, 1:].transpose(0, 2, 1).reshape(-1, 9))


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.ply", "ply"),
        ("a.compressed.ply", "compressed-ply"),
        ("a.spz", "spz"),
        ("a.sog", "sog"),
        ("a/meta.json", "sog"),
        ("a/lod-meta.json", "streamed-sog"),
        ("a.untoldgs", "untoldgs"),
        ("a.splat", "splat"),
        ("a.glb", "glb"),
    ],
)
def test_every_format_gives_back_what_was_written(name, format):
    splats = globe(100, sh_degree=0 if format == "splat" else 2)
    stipple.write(Path(name), splats)
    found = stipple.info(name, verify=True)
    assert (found.format, found.splats, found.sh_degree) == (format, 100, splats.sh_degree)
    assert_allclose(found.bounds, [splats.means.min(0), splats.means.max(0)], atol=0.01)

    back = stipple.read(name)
    back = back[np.linalg.norm(splats.means[:, None] - back.means, axis=2).argmin(1)]
    for attribute in ("means", "scales", "opacities"):
        assert_allclose(getattr(back, attribute), getattr(splats, attribute), atol=0.015)
    assert_allclose(back.sh, splats.sh, atol=0.07)
    assert_allclose(abs((back.quats * splats.quats).sum(1)), 1, atol=0.02)


def test_what_is_read_can_be_changed_in_place():
    stipple.write("a.ply", globe(sh_degree=3))
    splats = stipple.read("a.ply", sh_degree=1)
    splats.means += 1
    splats.model = "antialiased"
    stipple.write("a.ply", splats)
    back = stipple.read("a.ply")
    assert (back.sh.shape, back.model) == ((500, 4, 3), "antialiased")
    assert_array_equal(back.means, globe(sh_degree=3).means + 1)


def test_a_file_without_splats_reads_as_empty_arrays():
    stipple.write("a.ply", globe(1))
    header = Path("a.ply").read_bytes().partition(b"end_header\n")[0]
    Path("a.ply").write_bytes(header.replace(b"vertex 1", b"vertex 0") + b"end_header\n")
    assert stipple.read("a.ply").sh.shape == (0, 1, 3)


@pytest.mark.parametrize("name", ["jardín 庭.ply", os.fsdecode(b"latin-\xe9.ply")], ids=["utf-8", "bytes"])
def test_a_path_need_not_be_ascii(name):
    with pytest.raises(FileNotFoundError, match=name[:6]):
        stipple.read(name)
    stipple.write(name, globe())
    cooked = Path(name).with_suffix(".untoldgs")
    assert stipple.cook(os.fsencode(name), cooked).paths == (cooked,)
    assert set(os.listdir()) == {name, cooked.name}


def test_convert_merges_transforms_and_filters():
    first, second = globe(seed=1), globe(seed=2)
    stipple.write("1.ply", first)
    stipple.write("2.ply", second)
    report = stipple.convert(
        Path().glob("[12].ply"),
        "out.ply",
        scale=2,
        rotate=(0, 0, 90),
        translate=np.array([10, 0, 0]),
        crop=[[10, -np.inf, -np.inf], [np.inf] * 3],
        min_opacity=0.7,
        memory="1.5M",
    )
    x, y, z = np.vstack([each.means[each.opacities >= 0.7] for each in (first, second)]).T
    expected = np.column_stack([10 - 2 * y, 2 * x, 2 * z])[y <= 0]
    assert (report.splats_read, report.splats_written) == (1000, len(expected))
    assert_allclose(np.sort(stipple.read("out.ply").means, 0), np.sort(expected, 0), atol=1e-5)


@pytest.mark.parametrize(("decimate", "count"), [("25%", 125), ("0.2k", 200), (np.int64(50), 50)])
def test_decimation_takes_a_share_or_a_count(decimate, count):
    stipple.convert(globe(), "out.ply", decimate=decimate, effort=0)
    assert stipple.info("out.ply").splats == count


def test_levels_and_versions_reach_the_writer():
    stipple.convert(globe(), "a/lod-meta.json", lod_levels=2, effort=0)
    fine, coarse = stipple.info("a").levels
    assert len(stipple.read("a", level=1)) == coarse < fine
    stipple.write("old.spz", globe(), spz_version=3)
    assert Path("old.spz").read_bytes().startswith(b"\x1f\x8b")


def test_cook_reports_its_tiers():
    stipple.write("a.ply", globe(sh_degree=2))
    report = stipple.cook(
        "a.ply", "a.untoldgs", lod_levels=2, max_splats=400, effort=0, sh_degree=1, antialiased=True, scale=3
    )
    assert report.paths == (Path("a_lod0.untoldgs"), Path("a_lod1.untoldgs"))
    assert (report.splats_read, report.splats_written, report.sh_degree) == (500, 400, 1)
    assert_allclose(report.bounds, [[-3.5] * 3, [3.5] * 3], atol=0.5)
    coarser = stipple.info(report.paths[1])
    assert (coarser.splats, coarser.model) == (200, "antialiased")
    assert stipple.cook("a.ply", "b.untoldgs", sh_degree=3).sh_degree == 2
    assert stipple.convert("a.ply", "c.untoldgs", lod_levels=2, effort=0).path == Path("c_lod0.untoldgs")


def test_a_scale_of_zero_and_colours_in_bytes_are_refused():
    splats = globe(4)
    with pytest.raises(ValueError, match="scale of 0"):
        stipple.convert(splats, "a.ply", scale=0)
    with pytest.raises(ValueError, match="divide by 255"):
        stipple.Splats.from_colors(
            splats.means, splats.quats, splats.scales, splats.opacities, np.full((4, 3), 128, np.uint8)
        )


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"memory": "2 lots"}, ValueError, "memory must be .* '2G'"),
        ({"memory": 0}, ValueError, "at least 1"),
        ({"memory": [1]}, TypeError, "memory must be a number"),
        ({"decimate": 0.5}, TypeError, "'25%'"),
        ({"decimate": "half%"}, ValueError, "percentage"),
        ({"effort": 3}, ValueError, "0, 1 or 2"),
        ({"effort": "most"}, TypeError, "effort cannot be 'most'"),
        ({"threads": -1}, ValueError, "thread count"),
        ({"translate": (1, 2)}, ValueError, r"translate must have shape \(3,\)"),
        ({"spz_frame": "xyz"}, ValueError, "'rub', 'rdf'"),
        ({"progress": True}, TypeError, "callable"),
        ({"output": "a.obj"}, ValueError, "names no format"),
        ({"output": "a\0.ply"}, ValueError, "null byte"),
    ],
)
def test_a_bad_option_is_named(options, error, words):
    with pytest.raises(error, match=words):
        stipple.convert(globe(), **{"output": "a.ply", **options})
    assert contents(".") == {}


def test_errors_are_of_the_built_in_kinds_and_can_be_pickled():
    stipple.write("whole.ply", globe())
    Path("cut.ply").write_bytes(Path("whole.ply").read_bytes()[:-9])
    Path("text.txt").write_text("not splats")
    for name, own, built_in in [
        ("cut.ply", stipple.CorruptError, ValueError),
        ("text.txt", stipple.UnsupportedError, ValueError),
        (".", stipple.FileError, OSError),
        ("missing.ply", stipple.FileError, FileNotFoundError),
    ]:
        with pytest.raises(built_in, match=name) as raised:
            stipple.read(name)
        copy = pickle.loads(pickle.dumps(raised.value))
        assert isinstance(copy, own) and str(copy) == str(raised.value)
    assert copy.errno == errno.ENOENT


def test_a_warning_points_at_the_callers_line():
    splats = globe()
    splats.means[7] = np.nan
    with pytest.warns(stipple.StippleWarning, match="dropped 1 of 500") as caught:
        stipple.write("a.ply", splats)
    assert [warning.filename for warning in caught] == [__file__]


def test_headers_go_to_the_sources_server_unless_another_is_named(server):
    stipple.write("a.spz", globe())
    headers = {"Authorization": "Bearer 123"}
    for servers, sent in [((), "Bearer 123"), (["http://127.0.0.1:1/"], None)]:
        http = stipple.Http(headers=headers, header_servers=servers)
        assert len(stipple.read(server.url("a.spz"), http=http)) == 500
        assert server.headers_seen[-1]["Authorization"] == sent
        assert "123" not in repr(http)


def test_headers_need_a_server_when_the_sources_are_on_several(server):
    http = stipple.Http(headers={"Authorization": "Bearer 123"})
    with pytest.raises(stipple.ArgumentError, match="header_servers"):
        stipple.convert([server.url("a.spz"), "http://127.0.0.1:1/b.spz"], "c.ply", http=http)
    assert not server.headers_seen


def test_exceptions_show_no_secret_and_no_control_character(server):
    url = server.url("absent\x9b.ply?sig=SECRET").replace("//", "//bob:SECRET@")
    for source in (url, url + "\0", "\x1b[2J.ply"):
        with pytest.raises(stipple.Error) as raised:
            stipple.info(source)
        assert "SECRET" not in str(raised.value)
        assert str(raised.value).isprintable()


def test_an_asset_names_files_in_another_folder_only_if_that_is_allowed():
    stipple.write("sog/meta.json", globe())
    Path("shared").mkdir()
    Path("sog/scales.webp").rename("shared/scales.webp")
    Path("sog/scales.webp").symlink_to("../shared/scales.webp")
    with pytest.raises(stipple.UnsupportedError, match="outside the source's folder"):
        stipple.read("sog")
    assert len(stipple.read("sog", http=stipple.Http(allowed_folders=["shared"]))) == 500


def test_cameras_are_read_from_a_url(server):
    stipple.write_cameras("cameras.json", [facing()])
    http = stipple.Http(headers={"X-Key": "1"}, retry_for=0)
    assert len(stipple.read_cameras(server.url("cameras.json"), http=http)) == 1
    assert server.headers_seen[-1]["X-Key"] == "1"


def test_all_but_drawing_works_without_a_driver_or_dask():
    script = """
        import sys
        sys.modules["dask"] = sys.modules["distributed"] = None
        import stipple, support

        stipple.write("a.ply", support.globe())
        print(stipple.cook("a.ply", "a.untoldgs").splats_written, stipple.list_devices(), support.facing())
        try:
            stipple.Scene("a.untoldgs")
        except stipple.DeviceError as error:
            print(isinstance(error, RuntimeError), "apt install" in str(error))
        try:
            import stipple.dask
        except ImportError as error:
            print("stipple[dask]" in str(error))
    """
    printed = run_script(script, VK_ICD_FILENAMES="none.json", VK_DRIVER_FILES="none.json")
    assert printed == "500 [] <stipple.Camera: 48x32 at [0.0, 0.0, -4.0]>\nTrue True\nTrue\n"


def test_protected_files_are_replaced_only_with_overwrite():
    stipple.write("a.ply", globe())
    camera = stipple.Camera.look_at((0, 0, -3), (0, 0, 0))
    for name, write in {
        "b.ply": lambda name, **more: stipple.write(name, globe(), **more),
        "b.spz": lambda name, **more: stipple.convert("a.ply", name, **more),
        "b.untoldgs": lambda name, **more: stipple.cook("a.ply", name, **more),
        "cameras.json": lambda name, **more: stipple.write_cameras(name, [camera], **more),
    }.items():
        Path(name).write_text("mine")
        Path(name).chmod(0o444)
        with pytest.raises(stipple.FileError, match="write-protected"):
            write(name)
        assert Path(name).read_bytes() == b"mine"
        write(name, overwrite=True)
        assert Path(name).read_bytes() != b"mine"


def test_credits_up_and_the_filter_travel_with_the_splats():
    splats = globe()
    splats.comments, splats.up, splats.filter_variance = ["CC BY Zoë"], (0, 0, 2), 0.1
    splats.training_pixel = 0.002
    stipple.write("a.sog", splats[:100])
    back = stipple.read("a.sog")
    assert back.training_pixel == 0.002
    assert back.comments == ["CC BY Zoë"]
    assert_array_equal(back.up, (0, 0, 1))
    assert back.filter_variance == pytest.approx(0.1)


def test_a_visible_loss_raises_unless_it_is_allowed():
    splats = globe()
    splats.origin = np.array([500_000.0, 5_000_000.0, 0.0])
    with pytest.raises(stipple.LossError, match="stores no origin"):
        stipple.write("a.splat", splats)
    assert not Path("a.splat").exists()
    with pytest.warns(stipple.StippleWarning) as warned:
        stipple.write("a.splat", splats, allow_loss=True)
    assert any("steps of 0.5" in str(warning.message) for warning in warned)
    assert len(stipple.read("a.splat")) == len(splats)


def test_an_environment_is_kept_apart_and_read_with_its_scene():
    stipple.write("sky.ply", globe()[:20])
    stipple.convert(globe(), "web/lod-meta.json", environment="sky.ply")
    assert stipple.info("web").environment_splats == 20
    assert len(stipple.read("web")) == len(globe()) + 20
    assert len(stipple.read("web", environment=False)) == len(globe())
    assert stipple.convert("web", "a.ply", environment=False).splats_written == len(globe())


def test_a_georeference_goes_through_arrays_and_conversions():
    stipple.convert(globe(20), "a.ply", place=(45, 15, 100, 90), up="z")
    assert stipple.info("a.ply").place == (45, 15, 100)
    stipple.convert(stipple.read("a.ply")[:10], "b.stipple", to_crs="EPSG:32633")
    survey = stipple.read("b.stipple")
    assert survey.crs == "EPSG:32633" and survey.place is None
    assert_allclose((survey.origin + survey.means)[0], (500000, 4982950.4, 100), atol=1.1)
    assert stipple.read("b.stipple", crs="EPSG:32632").crs == "EPSG:32632"
