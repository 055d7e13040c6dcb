#!/usr/bin/env python3
"""Scores Stipple's .untoldgs files against the captures they came from, beside Untold Engine's encoding.

Exits with 1 if Stipple's finest tier scores below the engine's on any capture.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CAPTURES = {"playbot": "playbot/0_0", "guitar": "guitar/guitar.compressed.ply"}
TIERS = 5


def run(tool: str, *arguments: object) -> str:
    command = [str(ROOT / "build/bin" / tool), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def print_row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def measure(name: str, source: Path, cameras: Path, folder: Path) -> bool:
    def psnr(path: Path) -> float:
        return float(
            json.loads(run("stipple", "compare", source, path, "--cameras", cameras, "--json"))["psnr"]
        )

    def prefix_psnr(path: Path, fraction: float) -> float:
        run("keep_prefixes", path, fraction, folder / "prefix.ply")
        return psnr(folder / "prefix.ply")

    theirs = folder / "untold.untoldgs"
    run("cook_like_untold", source, theirs)
    export = ["export", "--quiet", "--input", source, "--splat-coarse-levels", 0, "--lod-levels", TIERS]
    run("stipple", *export, "--output", folder / "ours.untoldgs")
    tiers = [folder / f"ours_lod{tier}.untoldgs" for tier in range(TIERS)]

    their_psnr, our_psnr = psnr(theirs), psnr(tiers[0])
    print_row(name, "size, MB", theirs.stat().st_size / 1e6, tiers[0].stat().st_size / 1e6)
    print_row(name, "all splats, dB", their_psnr, our_psnr)
    for fraction in (0.5, 0.25):
        what = f"first {fraction:.0%} of each chunk, dB"
        print_row(name, what, prefix_psnr(theirs, fraction), prefix_psnr(tiers[0], fraction))
    for tier in (1, 2, 4):
        print_row(name, f"tier {tier} ({0.5**tier:.0%}), dB", "", psnr(tiers[tier]))
    return our_psnr >= their_psnr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="the test data")
    data = parser.parse_args().data
    print_row("Capture", "Measure", "Untold's encoding", "Stipple")
    print_row(*["---"] * 4)
    with tempfile.TemporaryDirectory() as folder:
        passed = [
            measure(name, data / "captures" / path, data / f"bench/{name}-small.cameras.json", Path(folder))
            for name, path in CAPTURES.items()
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
