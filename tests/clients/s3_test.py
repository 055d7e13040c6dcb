"""Runs the commands of docs/publishing.md against SeaweedFS, an S3-compatible store, on loopback.

STIPPLE names the program. `weed` and `aws` are taken from the PATH.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

PAGE = Path(__file__).parents[2] / "docs" / "publishing.md"
LOOPBACK = "127.0.0.1"
KEY, SECRET = "publisher", "not-a-real-secret"

MISSING = [name for name in ("weed", "aws") if not shutil.which(name)]
pytestmark = [
    pytest.mark.skipif(bool(MISSING), reason=f"needs {' and '.join(MISSING)}, which conda-forge has"),
    pytest.mark.skipif("STIPPLE" not in os.environ, reason="needs the program's path in STIPPLE"),
]


@dataclass
class Store:
    url: str
    pid: int


@dataclass
class Shell:
    folder: Path
    environment: dict[str, str]

    def run(self, script: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == status, done.stderr
        return done

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()


def commands_under(heading: str) -> str:
    section = PAGE.read_text().split(f"# {heading}\n")[1].split("\n## ")[0]
    return "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def write_capture(path: Path, count: int = 12_000) -> None:
    """Large enough that its files are read in several ranges."""
    random = np.random.default_rng(1)
    columns = {name: random.uniform(-1, 1, count) for name in ("x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2")}
    columns["opacity"] = random.normal(1, 1, count)
    columns |= {f"scale_{axis}": random.normal(-4, 0.3, count) for axis in range(3)}
    columns |= {f"rot_{axis}": random.normal(0, 1, count) for axis in range(4)}
    properties = "".join(f"property float {name}\n" for name in columns)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{properties}end_header\n"
    path.write_bytes(header.encode() + np.stack(list(columns.values()), 1).astype("<f4").tobytes())


@pytest.fixture(scope="module")
def store(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Store]:
    """Anyone may read its bucket "public". All else needs a signature."""
    folder = tmp_path_factory.mktemp("store")
    credentials = [{"accessKey": KEY, "secretKey": SECRET}]
    identities = [
        {"name": KEY, "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]},
        {"name": "anonymous", "actions": ["Read:public"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *("weed", "server", "-s3", "-s3.config=s3.json", "-dir=."),
        *(f"-{name}={LOOPBACK}" for name in ("ip", "ip.bind", "s3.ip.bind")),
        *(f"-{name}={port}" for name, port in ports.items()),
        *("-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *("-master.volumeSizeLimitMB=16", "-volume.max=64", "-volume.minFreeSpace=0"),
    ]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
    with (
        open(folder / "log", "w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as weed,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_listening(ports["s3.port"]):
                assert weed.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
            yield Store(f"http://{LOOPBACK}:{ports['s3.port']}", weed.pid)
        finally:
            weed.kill()


@pytest.fixture(scope="module")
def published(store: Store, tmp_path_factory: pytest.TempPathFactory) -> Shell:
    """A folder in which the page's commands have been run. No setting of the user's reaches the client."""
    folder = tmp_path_factory.mktemp("publisher")
    (folder / "bin").mkdir()
    (folder / "bin" / "stipple").symlink_to(Path(os.environ["STIPPLE"]).resolve())
    environment = {
        "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
        "HOME": str(folder),
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": store.url,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    shell = Shell(folder, environment)
    # An older client ignores the endpoint's variable, and would turn to Amazon.
    version = re.match(r"aws-cli/(\d+)\.(\d+)", shell.run("aws --version").stdout)
    if not version or (int(version[1]), int(version[2])) < (2, 13):
        pytest.skip("needs aws 2.13 or later, which conda-forge has")

    write_capture(folder / "city.ply")
    shell.run("aws s3 mb s3://scenes; aws s3 mb s3://public")
    shell.run(commands_under("Publishing a scene"))
    shell.run(commands_under("S3-compatible stores").replace("https://s3.example.com", store.url))
    return shell


def test_the_store_listens_on_loopback_alone(store: Store, published: Shell) -> None:
    own = {os.path.realpath(link).rpartition(":")[2] for link in Path(f"/proc/{store.pid}/fd").iterdir()}
    tables = [Path("/proc/net", name) for name in ("tcp", "tcp6")]
    rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    assert {row[1].partition(":")[0] for row in rows if f"[{row[9]}]" in own} == {"0100007F"}


@pytest.mark.parametrize(("source", "picture"), [("city.stipple", "city.png"), ("city", "streamed.png")])
def test_the_pictures_are_those_of_the_local_files(published: Shell, source: str, picture: str) -> None:
    published.run(f"stipple render site/{source} --out local-{picture}")
    assert published.read(picture) == published.read(f"local-{picture}")


def test_a_new_signature_is_served_from_the_cache(published: Shell) -> None:
    published.run("stipple convert site/city.stipple local.ply")
    blocks = []
    for seconds in (600, 700):
        url = f'"$(aws s3 presign s3://scenes/city.stipple --expires-in {seconds})"'
        published.run(f"stipple convert {url} fetched.ply --cache cache")
        assert published.read("fetched.ply") == published.read("local.ply")
        blocks.append(set((published.folder / "cache").iterdir()))
    assert blocks[0] and blocks[0] == blocks[1]


def test_an_object_marked_as_aws_chunked_is_read(store: Store, published: Shell) -> None:
    published.run("aws s3 cp city.ply s3://public/marked.ply --content-encoding aws-chunked")
    published.run(f"stipple convert {store.url}/public/marked.ply marked.ply")
    published.run("stipple convert city.ply plain.ply")
    assert published.read("marked.ply") == published.read("plain.ply")


def test_a_refused_signature_is_not_shown(store: Store, published: Shell) -> None:
    url = published.run("aws s3 presign s3://scenes/other.stipple").stdout.strip().replace("other", "city")
    said = published.run(f"stipple info '{url}'", status=1).stderr
    assert said == f"stipple: {store.url}/scenes/city.stipple: the server answered 403\n"
