#!/usr/bin/env python3
"""Cooks a capture and one ten times its size under one memory ceiling, and compares time and peak memory.

The default sizes need about 9 GB of disk. Exits with 1 if the larger cook takes over 13 times as long, or
over 1.25 times the ceiling.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from cook_tools import BIN, STIPPLE, Cost, add_scratch_flag, cost_of, print_heading, print_row, run

MIB = 1 << 20

# The lowest degree at which 50 million splats pass 4 GiB.
SH_DEGREE = 1


def cook(splats: int, memory_mib: int, scratch: Path | None) -> Cost:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        source, output = Path(folder, "in.ply"), Path(folder, "out.untoldgs")
        run(BIN / "make_splats", splats, source, SH_DEGREE)
        cost = cost_of(STIPPLE, "export", "--input", source, "--output", output, "--memory", f"{memory_mib}M")
        run(STIPPLE, "info", "--verify", output)
        sizes = [f"{path.stat().st_size / MIB:,.0f}" for path in (source, output)]
        print_row(f"{splats:,}", *sizes, cost.wall_seconds, cost.cpu_seconds, round(cost.peak_mib))
        return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splats", type=int, default=50_000_000, help="in the larger capture")
    parser.add_argument("--memory", type=int, default=1024, help="the ceiling in MiB")
    add_scratch_flag(parser)
    arguments = parser.parse_args()
    print_heading("Splats", "PLY, MiB", "Output, MiB", "Wall, s", "CPU, s", "Peak resident, MiB")
    small = cook(arguments.splats // 10, arguments.memory, arguments.scratch)
    large = cook(arguments.splats, arguments.memory, arguments.scratch)
    ratio = large.wall_seconds / small.wall_seconds
    print(
        f"\n{ratio:.1f} times the wall time, {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU time"
    )
    return 0 if ratio <= 13 and large.peak_mib <= 1.25 * arguments.memory else 1


if __name__ == "__main__":
    sys.exit(main())
