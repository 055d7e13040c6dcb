#!/usr/bin/env python3
"""Scores Stipple's .untoldgs files against the captures they came from, beside Untold Engine's encoding.

Exits with 1 if Stipple's finest tier scores below the engine's on any capture.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from cook_tools import BIN, STIPPLE, Capture, add_data_flag, captures_in, print_heading, print_row, run

TIERS = 5


def measure(capture: Capture, folder: Path) -> bool:
    def prefix_psnr(path: Path, fraction: float) -> float:
        run(BIN / "keep_prefixes", path, fraction, folder / "prefix.ply")
        return capture.psnr_of(folder / "prefix.ply")

    theirs = folder / "untold.untoldgs"
    run(BIN / "cook_like_untold", capture.source, theirs)
    flags = ["--splat-coarse-levels", 0, "--lod-levels", TIERS]
    run(STIPPLE, "export", "--input", capture.source, "--output", folder / "ours.untoldgs", *flags)
    tiers = [folder / f"ours_lod{tier}.untoldgs" for tier in range(TIERS)]

    their_psnr, our_psnr = capture.psnr_of(theirs), capture.psnr_of(tiers[0])
    print_row(capture.name, "size, MB", theirs.stat().st_size / 1e6, tiers[0].stat().st_size / 1e6)
    print_row(capture.name, "all splats, dB", their_psnr, our_psnr)
    for fraction in (0.5, 0.25):
        what = f"first {fraction:.0%} of each chunk, dB"
        print_row(capture.name, what, prefix_psnr(theirs, fraction), prefix_psnr(tiers[0], fraction))
    for tier in (1, 2, 4):
        print_row(capture.name, f"tier {tier} ({0.5**tier:.0%}), dB", "", capture.psnr_of(tiers[tier]))
    return our_psnr >= their_psnr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    captures = captures_in(parser.parse_args().data)
    print_heading("Capture", "Measure", "Untold's encoding", "Stipple")
    with tempfile.TemporaryDirectory() as folder:
        passed = [measure(capture, Path(folder)) for capture in captures]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
