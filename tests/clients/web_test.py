"""What Stipple writes is drawn upright, and without a warning, by each web viewer that claims to read it.

STIPPLE names the program, and STIPPLE_NODE_MODULES the folder in which npm installed web/package.json.
"""

import base64
import contextlib
import http.server
import json
import math
import os
import queue
import re
import shutil
import signal
import subprocess
import threading
import urllib.parse
from pathlib import Path

import numpy as np
import pytest

STIPPLE = os.environ.get("STIPPLE", "")
MODULES = Path(os.environ.get("STIPPLE_NODE_MODULES", "missing"))
CHROMIUM = shutil.which("chromium")

pytestmark = pytest.mark.skipif(
    not (STIPPLE and CHROMIUM and MODULES.is_dir()), reason="needs the program, Chromium and the npm packages"
)

# The ball fills the picture.
SIZE, FOV, DISTANCE = 120, 40, 2.1

# Where the camera stands in each format's own axes, to see what it sees from -z in a PLY's.
PLY_AXES = {"eye": [0, 0, -DISTANCE], "up": [0, -1, 0]}
SPZ_AXES = {"eye": [0, 0, DISTANCE], "up": [0, 1, 0]}
GLTF_AXES = {"eye": [0, 0, -DISTANCE], "up": [0, 1, 0]}

# Each output has its source, flags, axes and the viewers that claim it. A format that lays down where the sky
# is gets the source that stands z up.
OUTPUTS = {
    "a.ply": ("source.ply", [], PLY_AXES, ["playcanvas", "spark", "three"]),
    "a.compressed.ply": ("source.ply", [], PLY_AXES, ["playcanvas", "spark"]),
    "a.sog": ("source.ply", [], PLY_AXES, ["playcanvas", "spark"]),
    "unbundled/meta.json": ("source.ply", [], PLY_AXES, ["playcanvas"]),
    "streamed/lod-meta.json": ("ground.ply", ["--environment", "sky.ply"], PLY_AXES, ["playcanvas"]),
    "v3.spz": ("z-up.ply", ["--spz-version", "3"], SPZ_AXES, ["playcanvas", "spark", "three"]),
    "v4.spz": ("z-up.ply", [], SPZ_AXES, ["playcanvas", "spark", "three"]),
    "a.glb": ("z-up.ply", [], GLTF_AXES, ["playcanvas", "three"]),
}

# Viewers cut splats off and blend them in their own ways.
LEAST_PSNR = 25

BROWSER_FLAGS = [
    *("--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]

# These say nothing of the file.
CHATTER = re.compile("Powered by PlayCanvas|GL Driver Message")


def stipple(folder, *arguments):
    return subprocess.run(
        [STIPPLE, *arguments], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def psnr_between(first, second, folder):
    return json.loads(stipple(folder, "compare", first, second, "--json"))["psnr"]


def write_ply(path, centres):
    """Colour follows position, so a turned or mirrored picture differs everywhere. SH show from the front."""
    random = np.random.default_rng(1)
    count = len(centres)
    columns = dict(zip("xyz", centres.T, strict=True))
    columns |= {f"f_dc_{i}": np.clip(3 * centres[:, i], -1.4, 1.4) for i in range(3)}
    columns |= {f"f_rest_{i}": np.full(count, 0.4 if i == 7 else 0) for i in range(9)}
    columns |= {"opacity": np.full(count, 3.0)}
    columns |= {f"scale_{i}": random.uniform(-3.3, -2.7, count) for i in range(3)}
    columns |= {f"rot_{i}": random.normal(size=count) for i in range(4)}
    header = ["ply", "format binary_little_endian 1.0", "comment CC0, by nobody", "comment Vertical Axis: y"]
    header += [f"element vertex {count}", *(f"property float {name}" for name in columns), "end_header\n"]
    path.write_bytes("\n".join(header).encode() + np.stack(list(columns.values()), 1).astype("<f4").tobytes())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    centres = np.random.default_rng(0).normal(size=(9000, 3))
    centres /= np.linalg.norm(centres, axis=1, keepdims=True)
    # The floater gets a compressed PLY its padding. The top of the ball stands in for a sky.
    write_ply(folder / "source.ply", np.vstack([centres, [2000, 0, -10]]))
    write_ply(folder / "sky.ply", centres[centres[:, 1] < -0.15])
    write_ply(folder / "ground.ply", centres[centres[:, 1] >= -0.15])
    stipple(folder, "convert", "source.ply", "--rotate=-90,0,0", "z-up.ply")
    assert json.loads(stipple(folder, "info", "z-up.ply", "--json"))["up"] == pytest.approx([0, 0, 1])
    for name, (source, flags, _, _) in OUTPUTS.items():
        stipple(folder, "convert", source, name, *flags)
    assert b"padding" in (folder / "a.compressed.ply").read_bytes()

    focal = SIZE / 2 / math.tan(math.radians(FOV / 2))
    camera = {"width": SIZE, "height": SIZE, "fx": focal, "fy": focal, "position": PLY_AXES["eye"]}
    (folder / "cameras.json").write_text(json.dumps([camera | {"rotation": np.eye(3).tolist()}]))
    stipple(
        folder, "render", "source.ply", "--cameras=cameras.json", "--filter=trained", "--out=expected.png"
    )
    return folder


@contextlib.contextmanager
def serving(folder):
    roots = {"files": folder, "modules": MODULES, "web": Path(__file__).parent / "web"}

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            _, root, rest = urllib.parse.urlsplit(path).path.split("/", 2)
            return os.path.join(roots[root], rest)

        def do_POST(self):
            self.server.posts.put((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.posts = queue.Queue()
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def server(folder):
    with serving(folder) as running:
        yield running


def visit(server, view, scratch, page="index.html"):
    """What the page posted, and what it or its workers wrote to the console."""
    query = urllib.parse.urlencode({"view": json.dumps(view)})
    flags = ["--headless", "--enable-logging=stderr", f"--user-data-dir={scratch}/user", *BROWSER_FLAGS]
    with (scratch / "log").open("w") as log:
        url = f"http://127.0.0.1:{server.server_port}/web/{page}?{query}"
        browser = subprocess.Popen([CHROMIUM, *flags, url], stdout=log, stderr=log, start_new_session=True)
    try:
        posted = server.posts.get(timeout=300)
    finally:
        os.killpg(browser.pid, signal.SIGKILL)
        browser.wait()
    lines = (scratch / "log").read_text(errors="replace").splitlines()
    return posted, [line for line in lines if ":CONSOLE" in line and not CHATTER.search(line)]


@pytest.mark.parametrize(
    ("name", "viewer"), [(name, viewer) for name, output in OUTPUTS.items() for viewer in output[3]]
)
def test_a_viewer_draws_our_file_upright_and_without_a_warning(name, viewer, folder, server, tmp_path):
    view = {"viewer": viewer, "url": f"/files/{name}", "size": SIZE, "fov": FOV, **OUTPUTS[name][2]}
    (kind, body), console = visit(server, view, tmp_path)
    assert kind == "/picture", body
    assert console == []
    picture = tmp_path / "drawn.png"
    picture.write_bytes(base64.b64decode(body.partition(",")[2]))
    assert psnr_between("expected.png", picture, folder) > LEAST_PSNR


@pytest.mark.parametrize(
    "edit", ["--rotate=0,0,180", "--rotate=0,0,90", "--rotate=0,180,0", "--scale=-1,1,1"]
)
def test_a_turned_or_mirrored_picture_would_not_pass(edit, folder, tmp_path):
    stipple(folder, "convert", "source.ply", tmp_path / "wrong.ply", edit)
    stipple(
        folder, "render", tmp_path / "wrong.ply", "--cameras", "cameras.json", "--out", tmp_path / "wrong.png"
    )
    assert psnr_between("expected.png", tmp_path / "wrong.png", folder) < LEAST_PSNR - 3


@pytest.mark.parametrize(("width", "height", "device"), [(960, 540, "desktop"), (390, 844, "phone")])
def test_a_published_site_shows_its_start_view_and_moves(width, height, device, folder, server, tmp_path):
    title = "<i>Ball</i> & {{more}}"
    camera = ["--eye=1,-4,0.8", "--target=0,0,0.1"]
    stipple(folder, "publish", "z-up.ply", "sub/site", f"--title={title}", *camera)
    root = f"http://127.0.0.1:{server.server_port}/files/sub/site/"
    script = Path(__file__).parent / "web/visit_site.mjs"
    command = [
        "node",
        script,
        MODULES,
        CHROMIUM,
        root,
        str(width),
        str(height),
        device,
        tmp_path,
        *BROWSER_FLAGS,
    ]
    seen = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=400).stdout)
    assert seen["errors"] == []
    assert [url for url in seen["requests"] if not url.startswith((root, "blob:", "data:"))] == []
    assert (seen["title"], seen["header"]) == (title, title + "CC0, by nobody")

    own = tmp_path / "own.png"
    stipple(
        folder, "render", "z-up.ply", *camera, f"--size={width}x{height}", "--filter=trained", "--out", own
    )
    start, dragged = (psnr_between(own, name, tmp_path) for name in ("start.png", "dragged.png"))
    assert start > 30
    assert dragged < start - 6
