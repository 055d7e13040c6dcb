#!/usr/bin/env python3
"""Times conversions of a million splats of SH degree 3 beside splat-transform, and compares the files' sizes.

Exits with 1 if a conversion is not as many times quicker as it should be, or a file is over 3% larger.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cook_tools import BIN, STIPPLE, Cost, add_scratch_flag, cost_of, find_peer, print_heading, print_row, run

MAX_SIZE_RATIO = 1.03

# A command is repeated up to so many times within so many seconds, and the median counts.
MAX_RUNS = 5
PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Case:
    name: str
    # Flags, then the output's name.
    ours: str
    theirs: str | None
    least_speedup: float = 1
    max_seconds: float = float("inf")


CASES = (
    Case("compressed-ply", "a.compressed.ply", "a.compressed.ply", least_speedup=4),
    Case("spz4", "a.spz", "a.spz", least_speedup=3),
    Case("spz3", "--spz-version 3 a.spz", "--spz-version 3 a.spz", least_speedup=3),
    Case("untoldgs", "a.untoldgs", "a.compressed.ply", least_speedup=2),
    Case("sog-without-sh", "--sh-degree 0 a.sog", "-H 0 --sog-version 2 a.sog"),
    # splat-transform needs a GPU to find a palette for so many.
    Case("sog", "a.sog", None, max_seconds=60),
    Case("decimate", "--decimate 25% a.ply", "--decimate 25% --ply-inria a.ply", least_speedup=5),
)


@cache
def measure(program: tuple[object, ...], source: Path, arguments: str) -> tuple[Cost, int]:
    """The cost of a conversion, and the size of its output."""
    *flags, name = arguments.split()
    output = source.with_name(name)
    costs: list[Cost] = []
    while len(costs) < MAX_RUNS and sum(cost.wall_seconds for cost in costs) < PATIENCE_SECONDS:
        output.unlink(missing_ok=True)
        costs.append(cost_of(*program, source, *flags, output))
    return sorted(costs)[len(costs) // 2], output.stat().st_size


def cells_of(cost: Cost, size: int) -> list[str]:
    return [f"{cost.wall_seconds:.2f}", f"{cost.peak_mib:.0f}", f"{size / 1e6:.2f}"]


def compare(case: Case, source: Path, peer: list[str]) -> bool:
    cost, size = measure((STIPPLE, "convert"), source, case.ours)
    if not case.theirs:
        print_row(case.name, *cells_of(cost, size), *[""] * 4)
        return cost.wall_seconds <= case.max_seconds
    their_cost, their_size = measure(tuple(peer), source, case.theirs)
    speedup = their_cost.wall_seconds / cost.wall_seconds
    print_row(case.name, *cells_of(cost, size), *cells_of(their_cost, their_size), speedup)
    same_format = Path(case.ours).suffix == Path(case.theirs).suffix
    return speedup >= case.least_speedup and not (same_format and size > MAX_SIZE_RATIO * their_size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [case.name for case in CASES]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the conversions to time")
    parser.add_argument("--splats", type=int, default=1_000_000)
    add_scratch_flag(parser)
    arguments = parser.parse_args()
    peer = find_peer()
    measures = ("peak MiB", "file MB")
    print_heading("To", "Stipple, s", *measures, "splat-transform, s", *measures, "Times quicker")
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        source = Path(folder, "source.ply")
        run(BIN / "make_splats", arguments.splats, source)
        passed = [compare(case, source, peer) for case in CASES if case.name in arguments.only]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
