import os
import subprocess
import sys
import textwrap
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

import stipple

# Only a test that has failed waits this long.
PATIENCE = 120

VALIDATION_MESSAGE = "Validation (Error|Warning|Performance)"


def globe(count=500, *, seed=0, centre=(0, 0, 0), sh_degree=0):
    """Splats on a sphere of radius 1, coloured by their place on it."""
    random = np.random.default_rng(seed)
    normals = random.normal(size=(count, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    quats = random.normal(size=(count, 4))
    sh = random.uniform(-0.2, 0.2, (count, (sh_degree + 1) ** 2, 3))
    sh[:, 0] += 1.3 * normals
    return stipple.Splats(
        means=normals + centre,
        quats=quats / np.linalg.norm(quats, axis=1, keepdims=True),
        scales=random.uniform(1, 3, (count, 3)) / np.sqrt(count),
        opacities=random.uniform(0.5, 0.95, count),
        sh=sh,
    )


def facing(target=(0, 0, 0), offset=(0, 0, -4)):
    return stipple.Camera.look_at(np.add(target, offset), target, width=48, height=32)


def world_means(splats):
    return splats.origin + splats.means


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def run_script(script, **environment):
    """Runs it in a fresh interpreter, which must exit cleanly. Returns what it printed."""
    search_path = os.pathsep.join([str(Path(stipple.__file__).parents[1]), str(Path(__file__).parent)])
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)],
        env={**os.environ, "PYTHONPATH": search_path, **environment},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout


class FileServer(ThreadingHTTPServer):
    """Serves a folder on loopback. It can hold requests back, which keeps a call running for sure."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.headers_seen = []
        self.arrivals = threading.Semaphore(0)
        self.gate = threading.Event()
        self.gate.set()

    def url(self, name):
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def hold(self):
        self.gate.clear()

    def wait_for_request(self):
        assert self.arrivals.acquire(timeout=PATIENCE)

    def handle_error(self, request, client_address):
        """Clients hang up when they are cancelled or killed."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.gate.set()
        self.shutdown()
        self.server_close()


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.headers_seen.append(self.headers)
        self.server.arrivals.release()
        self.server.gate.wait()
        return super().send_head()

    def log_message(self, *arguments):
        pass
