#!/usr/bin/env python3
"""Times conversions of a million splats of SH degree 3 beside another build of Stipple, turn and turn about.

Exits with 1 if one is more than 10% slower than in that build.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from cook_tools import BIN, STIPPLE, add_scratch_flag, cost_of, print_heading, print_row, run

MAX_RATIO = 1.1

# Each is written from a PLY, and then read back into one.
OUTPUTS = ("a.ply", "a.compressed.ply", "a.spz", "a.sog", "a.glb", "a.splat", "a.untoldgs", "lod-meta.json")


def compare(other: Path, source: Path, output: Path, runs: int) -> bool:
    seconds: dict[Path, list[float]] = {other: [], STIPPLE: []}
    while len(seconds[other]) < runs and sum(seconds[other]) < 2 * runs:
        for program, times in seconds.items():
            shutil.rmtree(output.parent, ignore_errors=True)
            times.append(cost_of(program, "convert", source, output, "--effort", 0).wall_seconds)
    theirs, ours = map(statistics.median, seconds.values())
    print_row(source.name, output.name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.2f}")
    return ours <= MAX_RATIO * theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other build's program")
    parser.add_argument("--only", nargs="+", choices=OUTPUTS, default=OUTPUTS, help="the formats to time")
    parser.add_argument("--runs", type=int, default=7)
    add_scratch_flag(parser)
    arguments = parser.parse_args()
    print_heading("From", "To", "The other build, s", "This one, s", "Ratio")
    passed = []
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        source = Path(folder, "source.ply")
        run(BIN / "make_splats", 1_000_000, source)
        for name in arguments.only:
            output = Path(folder, "out", name)
            passed.append(compare(arguments.other, source, output, arguments.runs))
            passed.append(compare(arguments.other, output, Path(folder, "back/a.ply"), arguments.runs))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
