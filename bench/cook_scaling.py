#!/usr/bin/env python3
"""Times the cook of a grid of playbots, with and without tiers, on one thread and on all."""

import argparse
import json
import math
import os
import tempfile
from pathlib import Path

from cook_tools import (
    STIPPLE,
    add_data_flag,
    add_scratch_flag,
    captures_in,
    cost_of,
    print_heading,
    print_row,
)

SPACING = 2


def write_grid(source: Path, copies: int, path: Path) -> None:
    columns = math.ceil(math.sqrt(copies))
    places = ([SPACING * (i % columns), 0, SPACING * (i // columns)] for i in range(copies))
    entities = [{"splat": str(source.resolve()), "translation": place} for place in places]
    path.write_text(json.dumps({"entities": entities}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=4, help="each has 500,000 splats")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, os.cpu_count()])
    add_data_flag(parser)
    add_scratch_flag(parser)
    arguments = parser.parse_args()
    print_heading("Flags", *(f"{threads} threads, s" for threads in arguments.threads))
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        scene = Path(folder, "grid.scene.json")
        write_grid(captures_in(arguments.data)[0].source, arguments.copies, scene)
        export = [STIPPLE, "export", "--input", scene, "--output", Path(folder, "grid.untoldgs")]
        for flags in ("--lod-levels 1", *(f"--lod-levels auto --effort {effort}" for effort in range(3))):
            costs = [cost_of(*export, *flags.split(), "--threads", threads) for threads in arguments.threads]
            print_row(f"`{flags}`", *(cost.wall_seconds for cost in costs))


if __name__ == "__main__":
    main()
