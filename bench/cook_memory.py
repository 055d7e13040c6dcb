#!/usr/bin/env python3
"""Cooks a capture and one ten times its size under one memory ceiling, and compares time and peak memory.

The default sizes need about 9 GB of disk. Exits with 1 if the larger cook takes over 13 times as long, or
over 1.25 times the ceiling.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BIN = Path(__file__).resolve().parent.parent / "build/bin"
MIB = 1 << 20

# The lowest degree at which 50 million splats pass 4 GiB.
SH_DEGREE = 1


@dataclass
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float


def cost_of(command: list[str]) -> Cost:
    started = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def cook(splats: int, memory_mib: int, scratch: Path | None) -> Cost:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        source, output = Path(folder, "in.ply"), Path(folder, "out.untoldgs")
        subprocess.run([BIN / "make_splats", str(splats), source, str(SH_DEGREE)], check=True)
        os.sync()
        paths = ["--input", str(source), "--output", str(output)]
        cost = cost_of([str(BIN / "stipple"), "export", "--quiet", *paths, "--memory", f"{memory_mib}M"])
        subprocess.run([BIN / "stipple", "info", "--verify", output], check=True, stdout=subprocess.DEVNULL)
        print(
            f"| {splats:,} | {source.stat().st_size / MIB:,.0f} | {output.stat().st_size / MIB:,.0f} "
            f"| {cost.wall_seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.peak_mib:.0f} |",
            flush=True,
        )
        return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splats", type=int, default=50_000_000, help="in the larger capture")
    parser.add_argument("--memory", type=int, default=1024, help="the ceiling in MiB")
    parser.add_argument("--scratch", type=Path, help="a folder on the disk to use")
    arguments = parser.parse_args()
    print("| Splats | PLY, MiB | Output, MiB | Wall, s | CPU, s | Peak resident, MiB |\n" + "|---" * 6 + "|")
    small = cook(arguments.splats // 10, arguments.memory, arguments.scratch)
    large = cook(arguments.splats, arguments.memory, arguments.scratch)
    ratio = large.wall_seconds / small.wall_seconds
    print(
        f"\n{ratio:.1f} times the wall time, {large.cpu_seconds / small.cpu_seconds:.1f} times the CPU time"
    )
    return 0 if ratio <= 13 and large.peak_mib <= 1.25 * arguments.memory else 1


if __name__ == "__main__":
    sys.exit(main())
