#!/usr/bin/env python3
"""Cooks a capture and one ten times its size under one memory ceiling, and compares time and peak memory.

The default sizes need about 9 GB of disk. Exits with 1 if the larger cook takes over 13 times as long, or
over 1.25 times the ceiling.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from cook_tools import BIN, STIPPLE, Cost, add_scratch_flag, cost_of, print_heading, print_row, run

MIB = 1 << 20
RUNS = 3

# The lowest degree at which 50 million splats pass 4 GiB.
SH_DEGREE = 1


def evict(path: Path) -> None:
    """Otherwise the small source would come from the page cache, and the large one partly from the disk."""
    with path.open("rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cook(splats: int, memory_mib: int, scratch: Path | None) -> list[Cost]:
    """The cost of each run, quickest first."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        source, output = Path(folder, "in.ply"), Path(folder, "out.untoldgs")
        run(BIN / "make_splats", splats, source, SH_DEGREE)
        costs = []
        for _ in range(RUNS):
            output.unlink(missing_ok=True)
            evict(source)
            flags = ["--input", source, "--output", output, "--memory", f"{memory_mib}M"]
            costs.append(cost_of(STIPPLE, "export", *flags))
        run(STIPPLE, "info", "--verify", output)
        costs.sort()
        sizes = [f"{path.stat().st_size / MIB:,.0f}" for path in (source, output)]
        walls = ", ".join(f"{cost.wall_seconds:.1f}" for cost in costs)
        peak = round(max(cost.peak_mib for cost in costs))
        print_row(f"{splats:,}", *sizes, walls, costs[RUNS // 2].cpu_seconds, peak)
        return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splats", type=int, default=50_000_000, help="in the larger capture")
    parser.add_argument("--memory", type=int, default=1024, help="the ceiling in MiB")
    add_scratch_flag(parser)
    arguments = parser.parse_args()
    print_heading("Splats", "PLY, MiB", "Output, MiB", "Each run, s", "CPU, s", "Peak resident, MiB")
    small = cook(arguments.splats // 10, arguments.memory, arguments.scratch)
    large = cook(arguments.splats, arguments.memory, arguments.scratch)
    ratio = large[RUNS // 2].wall_seconds / small[RUNS // 2].wall_seconds
    print(f"\nThe median run takes {ratio:.1f} times as long")
    return 0 if ratio <= 13 and all(cost.peak_mib <= 1.25 * arguments.memory for cost in large) else 1


if __name__ == "__main__":
    sys.exit(main())
