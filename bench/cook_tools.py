"""What the cook's benchmarks share: running and timing programs, scoring pictures, and printing tables."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build/bin"
STIPPLE = BIN / "stipple"
PEER_VERSION = "3.13.1"


@dataclass(frozen=True)
class Capture:
    name: str
    source: Path
    cameras: Path

    def psnr_of(self, other: Path) -> float:
        scores = run(
            STIPPLE, "compare", self.source, other, "--cameras", self.cameras, "--filter=trained", "--json"
        )
        return float(json.loads(scores)["psnr"])


@dataclass(frozen=True, order=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float


def captures_in(data: Path) -> list[Capture]:
    sources = {"playbot": "playbot/0_0/meta.json", "guitar": "guitar/guitar.compressed.ply"}
    return [
        Capture(name, data / "captures" / source, data / f"bench/{name}-small.cameras.json")
        for name, source in sources.items()
    ]


def add_data_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="the test data")


def add_scratch_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to work on")


def find_peer() -> list[str]:
    """The start of a splat-transform command line."""
    program = shutil.which("splat-transform")
    if not program or f"v{PEER_VERSION}" not in subprocess.getoutput(f"'{program}' --version"):
        sys.exit(f"splat-transform {PEER_VERSION} is not on the PATH; see docs/cook-performance.md")
    return [program, "--overwrite", "--quiet"]


def run(*command: object) -> str:
    """Returns what the command prints. Ends the benchmark if it fails."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{result.stderr}")
    return result.stdout


def cost_of(*command: object) -> Cost:
    """Runs the command once the disk has caught up with earlier ones."""
    words = [str(word) for word in command]
    os.sync()
    with tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        to_log = [(os.POSIX_SPAWN_DUP2, log.fileno(), stream) for stream in (1, 2)]
        _, status, usage = os.wait4(os.posix_spawn(words[0], words, os.environ, file_actions=to_log), 0)
        seconds = time.monotonic() - started
        if status != 0:
            log.seek(0)
            sys.exit(f"{' '.join(words)} failed:\n{log.read()}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_row(*cells: object) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")
