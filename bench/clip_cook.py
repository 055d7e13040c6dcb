#!/usr/bin/env python3
"""Cooks real sequences, and prints their sizes and their worst frame against its source.

The mixed one is playbot standing beside the moving monkey, as 50 whole frames with shuffled rows.
Needs NumPy.
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from cook_tools import STIPPLE, add_data_flag, add_scratch_flag, cost_of, print_heading, print_row, run

VIEW = ("--eye=0.4,-1.6,-4.2", "--target=0.8,-0.4,0", "--up=-y")


def shuffle_rows(path: Path, seed: int) -> None:
    header, end, body = path.read_bytes().partition(b"end_header\n")
    rows = np.frombuffer(body, np.uint8).reshape(-1, 4 * header.count(b"property float"))
    path.write_bytes(header + end + np.random.default_rng(seed).permutation(rows).tobytes())


def mix(still: Path, frames: list[Path], folder: Path) -> None:
    """Writes each frame beside the still, to `folder`/ply and `folder`/sog."""

    def write(number: int) -> None:
        moved, ply = folder / f"{number}.ply", folder / f"ply/frame_{number:04}.ply"
        run(
            STIPPLE,
            "convert",
            frames[number],
            moved,
            "--scale=0.3",
            "--rotate=180,0,0",
            "--translate=2,-0.6,0",
        )
        run(STIPPLE, "convert", still, moved, ply)
        shuffle_rows(ply, number)
        run(STIPPLE, "convert", ply, folder / f"sog/frame_{number:04}.sog")

    for name in ("ply", "sog"):
        (folder / name).mkdir()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(len(frames))))


def measure(name: str, source: Path, folder: Path, *view: str) -> None:
    cooked = folder / "cooked.stipple"
    cost = cost_of(STIPPLE, "convert", source, cooked, "--overwrite")
    # Each frame of a sequence that is not cooked is drawn from its own file.
    frames = [path for path in source.iterdir() if path.suffix in (".ply", ".sog")]
    run(STIPPLE, "render", source, *view, "--fps=30", "-o", folder / "source", "--overwrite")
    run(STIPPLE, "render", cooked, *view, "--fps=30", "-o", folder / "cooked", "--overwrite")
    pictures = [f"{number:05}.png" for number in range(len(frames))]
    scores = [
        json.loads(run(STIPPLE, "compare", folder / "source" / each, folder / "cooked" / each, "--json"))[
            "psnr"
        ]
        for each in pictures
    ]
    megabytes = sum(path.stat().st_size for path in frames) / 1e6
    print_row(name, len(frames), megabytes, cooked.stat().st_size / 1e6, min(scores), cost.wall_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    add_scratch_flag(parser)
    arguments = parser.parse_args()
    monkey = arguments.data / "time/monkey"
    print_heading("Sequence", "Frames", "Source, MB", "Cooked, MB", "Worst frame, dB", "Seconds to cook")
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        folder = Path(scratch)
        measure("Monkey, SOG", monkey, folder, "--eye=-3,3,-8", "--target=0,0,0", "--up=y")
        mix(arguments.data / "captures/playbot/0_0/meta.json", sorted(monkey.glob("*.sog")), folder)
        for kind in ("ply", "sog"):
            measure(f"Playbot and monkey, {kind.upper()}", folder / kind, folder, *VIEW)


if __name__ == "__main__":
    main()
