#!/usr/bin/env python3
"""Scores decimated captures against the full ones, beside splat-transform's -d. Opacity is at most 1 in both.

Exits with 1 if Stipple's default effort is ever less than 1 dB ahead.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from cook_tools import (
    STIPPLE,
    Capture,
    add_data_flag,
    captures_in,
    find_peer,
    print_heading,
    print_row,
    run,
)

SHARES = ("25%", "6%")
EFFORTS = (0, 1, 2)


def lead_at(share: str, capture: Capture, peer: list[str], folder: Path) -> float:
    theirs, ours = folder / "theirs.ply", folder / "ours.ply"
    run(*peer, capture.source, "--decimate", share, "--ply-logit-opacity", theirs)
    count = json.loads(run(STIPPLE, "info", "--json", theirs))["splats"]
    their_psnr = capture.psnr_of(theirs)
    our_psnrs = []
    for effort in EFFORTS:
        run(STIPPLE, "convert", capture.source, "--decimate", count, "--effort", effort, ours)
        our_psnrs.append(capture.psnr_of(ours))
    print_row(capture.name, share, f"{count:,}", their_psnr, *our_psnrs)
    return our_psnrs[-1] - their_psnr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    captures = captures_in(parser.parse_args().data)
    peer = find_peer()
    print_heading("Capture", "Kept", "Splats", "splat-transform, dB", *(f"Effort {e}, dB" for e in EFFORTS))
    with tempfile.TemporaryDirectory() as folder:
        leads = [lead_at(share, capture, peer, Path(folder)) for capture in captures for share in SHARES]
    return 0 if min(leads) >= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
