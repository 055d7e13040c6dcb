import json
import os
import signal
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose
from support import contents, facing, globe, world_means

import stipple
from stipple.dask import cook_tiles, render_frames

OPTIONS = {"effort": 0, "chunk_splats": 64, "coarse_levels": 1}


def write_tiles(count=6, start=(0, 0, 0)):
    """A row along x, 4 apart."""
    names = [f"tile é{index}.ply" for index in range(count)]
    for index, name in enumerate(names):
        stipple.write(name, globe(seed=index, centre=np.add(start, (4 * index, 0, 0))))
    return names


def flight():
    """Away from the row and back, so that tiles linger between their radii."""
    return [facing((x + 4, 0, 0), (-4, -1, -2)) for x in (16, 12, 8, 4, 0, -4, 0, 4)]


def draw_here(source, cameras, folder, **options):
    with stipple.Scene(source) as scene:
        for index, camera in reversed(list(enumerate(cameras))):
            scene.render(camera, repeatable=True, **options).save(f"{folder}/{index:05}.png")
    return contents(folder)


@pytest.fixture
def lost_worker(client, server):
    """Kills one worker once both are within a task that reads from the server."""
    client.wait_for_workers(2)
    victim = min(client.run(os.getpid).values())
    killed = []

    def kill():
        server.wait_for_request()
        server.wait_for_request()
        os.kill(victim, signal.SIGKILL)
        killed.append(victim)
        server.gate.set()

    server.hold()
    threading.Thread(target=kill, daemon=True).start()
    return killed


def test_the_cluster_is_two_other_processes_on_loopback(client):
    workers = set(client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    sockets = [each for each in psutil.net_connections() if each.pid in {*workers, os.getpid()}]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_site_streams_its_tiles_and_looks_like_them(client):
    tiles = write_tiles()
    calls = []
    cook_tiles(client, tiles, "out/site.scene.json", progress=lambda *call: calls.append(call), **OPTIONS)
    assert calls == [*((done / 6, "cook") for done in range(1, 7)), (1, "done")]
    Path("out").rename("moved")
    entities = json.loads(Path("moved/site.scene.json").read_bytes())["entities"]
    for name, entity in zip(tiles, entities, strict=True):
        reach = abs(stipple.read(name).means - entity["translation"]).max(0)
        assert_allclose(entity["streaming"]["boundingBoxHalfExtent"] - reach, 0.1, atol=0.1)
        assert entity["name"] == name

    site = stipple.Scene("moved/site.scene.json")
    # Three diagonals are about 11.5, and the tiles begin at 3, 7, 11, 15, 19 and 23.
    along = facing(offset=(-4, 0, 0))
    assert site.render(along, quality="full").drawn == 1500
    assert site.render(facing(offset=(-20, 0, 0))).drawn == 0
    frame, original = (
        scene.render(facing((20, 0, 0)), quality="full", filter="trained")
        for scene in (site, stipple.Scene(*tiles))
    )
    assert original.coverage.mean() > 0.2
    assert abs(frame.color - original.color).mean() < 0.002


@pytest.mark.filterwarnings("ignore:to keep their precision")
def test_georeferenced_tiles_keep_their_place(client):
    tiles = write_tiles(2, start=(500_000, 4_000_000, 0))
    steps = {"rotate": (0, 0, 90), "translate": (1, 2, 3), "crop": [[-np.inf, 500_002, -9], [0, np.inf, 9]]}
    cook_tiles(client, tiles, "site.scene.json", streaming_radius=7, **steps)
    stipple.convert(tiles, "expected.ply", **steps)
    found, expected = (
        np.sort(world_means(stipple.read(name)), 0) for name in ("site.scene.json", "expected.ply")
    )
    assert_allclose(found, expected, rtol=0, atol=0.005)
    streaming = json.loads(Path("site.scene.json").read_bytes())["entities"][0]["streaming"]
    assert (streaming["streamingRadius"], streaming["unloadRadius"]) == (7, 10.5)


def test_tiles_with_tiers_are_all_in_sight_and_coarser_from_afar(client):
    tiles = write_tiles(2)
    stipple.write("small.ply", globe(40, centre=(8, 0, 0)))
    reports = cook_tiles(client, [*tiles, "small.ply"], "site.scene.json", lod_levels=0, **OPTIONS)
    assert [len(report.paths) for report in reports] == [4, 4, 1]
    entities = json.loads(Path("site.scene.json").read_bytes())["entities"]
    # 500 splats on a side of 2.25 by 2.25 are a pixel apart from 141 away.
    assert_allclose(entities[0]["maxDistances"][:3], [142, 200, 283], rtol=0.02)
    assert entities[0]["maxDistances"][3] is None

    def drawn_from(distance):
        camera = stipple.Camera.look_at(
            (4, 0, -distance), (4, 0, 0), width=400, height=100, fov=400 / distance
        )
        return stipple.Scene("site.scene.json").render(camera).drawn

    assert (drawn_from(100), drawn_from(160)) == (1040, 540)

    (again,) = cook_tiles(client, tiles[:1], "site.scene.json", lod_levels=2, streaming_radius=120, **OPTIONS)
    assert sorted(Path("site.tiles").absolute().iterdir()) == list(again.paths)
    assert (drawn_from(100), drawn_from(160)) == (500, 0)


def test_a_failing_tile_is_named_and_the_earlier_site_stays(client):
    tiles = write_tiles(3)
    cook_tiles(client, tiles, "out/site.scene.json")
    earlier = contents("out")
    Path(tiles[1]).write_bytes(Path(tiles[1]).read_bytes()[:-9])
    with pytest.raises(stipple.CorruptError, match=r"^tile 1 \(/.*/tile é1.ply\): "):
        cook_tiles(client, tiles, "out/site.scene.json", scale=2)
    assert earlier.items() <= contents("out").items()
    with pytest.raises(FileNotFoundError, match=r"tile 0 \(/.*/missing.ply\): "):
        cook_tiles(client, ["missing.ply"], "out/site.scene.json")


def test_cooking_again_removes_only_stale_tiles(client):
    tiles = write_tiles(2)
    first, _ = cook_tiles(client, tiles, "site.scene.json")
    Path("site.tiles/notes.txt").write_text("not ours")
    assert cook_tiles(client, tiles[:1], "site.scene.json") == [first]
    assert set(os.listdir("site.tiles")) == {first.paths[0].name, "notes.txt"}


def test_cooking_again_removes_no_source_and_nothing_by_its_name_alone(client):
    first, second = cook_tiles(client, write_tiles(2), "site.scene.json")
    lookalike = Path("site.tiles/00007-0123456789abcdef.untoldgs")
    lookalike.write_bytes(first.paths[0].read_bytes())
    cook_tiles(client, second.paths, "site.scene.json")
    assert [path.exists() for path in (first.paths[0], second.paths[0], lookalike)] == [False, True, True]


def test_a_workers_warning_comes_home_once_and_without_secrets(client, server):
    stipple.write("a.ply", globe())
    with pytest.warns(
        stipple.StippleWarning, match=r"^tile 0 \(http://[\d.:]+/a.ply\) and 1 more: "
    ) as caught:
        cook_tiles(client, [server.url("a.ply?token=1")] * 2, "site.scene.json")
    assert [warning.filename for warning in caught if warning.category is stipple.StippleWarning] == [
        __file__
    ]


def test_tiles_are_joined_under_one_root(client):
    with pytest.warns(stipple.StippleWarning, match="Offset comment"):
        tiles = write_tiles(start=(500_000, 4_000_000, 0))
    calls = []
    reports = cook_tiles(
        client, tiles, "out/site.stipple", progress=lambda *call: calls.append(call), effort=0
    )
    assert os.listdir("out") == ["site.stipple"]
    assert calls[-1] == (1, "done")
    levels = stipple.info("out/site.stipple", verify=True).levels
    assert levels[0] == sum(report.splats_written for report in reports)
    assert levels[-1] <= 16

    with stipple.Scene(*tiles) as flat, stipple.Scene("out/site.stipple") as tree:
        (camera,) = flat.orbit(width=96, height=64)
        wanted, drawn = (each.render(camera, quality="full", filter="trained") for each in (flat, tree))
    assert wanted.coverage.max() > 0.9
    assert np.abs(wanted.color - drawn.color).mean() < 0.003

    before = contents("out")
    with pytest.raises(OSError, match="tile 1"):
        cook_tiles(client, [tiles[0], "missing.ply"], "out/site.stipple")
    assert contents("out") == before


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"output": "site.json"}, ValueError, r"end in \.stipple or \.scene\.json"),
        ({"output": "site.stipple", "streaming_radius": 5}, ValueError, "no streaming_radius"),
        ({"tiles": []}, ValueError, "no tiles"),
        ({"streaming_radius": 0}, ValueError, "above 0"),
        ({"efort": 0}, TypeError, "efort"),
    ],
)
def test_bad_arguments_never_reach_the_cluster(arguments, error, words):
    with pytest.raises(error, match=words):
        cook_tiles(None, **{"tiles": ["a.ply"], "output": "site.scene.json", **arguments})


def test_frames_are_those_of_one_process(client):
    cook_tiles(client, write_tiles(), "site.scene.json", streaming_radius=6, **OPTIONS)
    options = {"budget": 600, "background": (0, 0, 0.3)}
    paths = render_frames(client, "site.scene.json", flight(), "cluster", **options)
    assert paths == sorted(Path("cluster").absolute().iterdir())
    assert contents("cluster") == draw_here("site.scene.json", flight(), "here", **options)
    assert len(set(contents("cluster").values())) == 6


def test_a_worker_opens_the_scene_once_for_each_call(client, server):
    stipple.write("a.ply", globe())
    stipple.Scene(server.url("a.ply"))
    requests_to_open = len(server.headers_seen)
    render_frames(client, server.url("a.ply"), [facing()] * 8, "first")
    assert len(server.headers_seen) <= 3 * requests_to_open
    assert not any(client.run(lambda: stipple.dask._frames._kept._scene is not None).values())

    stipple.write("a.ply", globe(seed=1))
    render_frames(client, server.url("a.ply"), [facing()], "second")
    assert contents("second") == draw_here("a.ply", [facing()], "here")


def test_a_failing_frame_is_named(client):
    stipple.write("a.ply", globe())
    vast = facing()
    vast.width, vast.name = 100_000, "vast"
    with pytest.raises(ValueError, match=r"^frame 1 \(vast\): .*each side"):
        render_frames(client, "a.ply", [facing(), vast], "frames")


def test_frames_survive_the_loss_of_a_worker(client, server, lost_worker):
    stipple.convert(write_tiles(), "row.untoldgs", effort=0)
    render_frames(client, server.url("row.untoldgs"), flight(), "cluster")
    assert lost_worker
    assert contents("cluster") == draw_here("row.untoldgs", flight(), "here")


def test_tiles_survive_the_loss_of_a_worker_and_are_those_of_one_process(client, server, lost_worker):
    tiles = write_tiles()
    reports = cook_tiles(client, map(server.url, tiles), "lost/site.scene.json", **OPTIONS)
    assert lost_worker
    for name, report in zip(tiles, reports, strict=True):
        stipple.cook(name, "here.untoldgs", **OPTIONS)
        assert report.paths[0].read_bytes() == Path("here.untoldgs").read_bytes()
    cook_tiles(client, tiles, "calm/site.scene.json", **OPTIONS)
    assert contents("lost") == contents("calm")
