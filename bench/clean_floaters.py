#!/usr/bin/env python3
"""Counts how many made-up floaters `--clean` removes, and scores what it does to the capture itself."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

SHARE = 0.01
CLUMP_SPLATS = 20
SCALES = ["scale_0", "scale_1", "scale_2"]

# A floater touches the capture if a splat's centre lies within this many of its standard deviations.
TOUCHING_SIGMAS = 2


def run(program: Path, *arguments: object) -> str:
    return subprocess.run(
        [program, "-q", *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def read_ply(path: Path) -> NDArray[Any]:
    head = path.open("rb").read(1 << 16).partition(b"end_header\n")[0]
    names = [line.split()[2] for line in head.decode().splitlines() if line.startswith("property")]
    return np.fromfile(path, [(name, "<f4") for name in names], offset=len(head) + len("end_header\n"))


def write_ply(path: Path, rows: NDArray[Any]) -> None:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    lines += [*(f"property float {name}" for name in rows.dtype.names or ()), "end_header\n"]
    with path.open("wb") as file:
        file.write("\n".join(lines).encode())
        rows.tofile(file)


def centres_of(rows: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([rows[name] for name in "xyz"])


def lengths_of(rows: NDArray[Any]) -> NDArray[Any]:
    return np.exp(np.max([rows[name] for name in SCALES], axis=0))


def floaters_for(
    rows: NDArray[Any], bulk: dict[str, list[float]], clump: int, is_round: bool
) -> NDArray[Any]:
    """They lie in the bulk's box or a quarter beyond. Round ones are half opaque and of about the median
    length, and the others are copies of the capture's own splats."""
    random = np.random.default_rng(1)
    count = int(SHARE * len(rows)) // clump * clump
    floaters: NDArray[Any] = rows[random.integers(len(rows), size=count)]
    size = np.median(lengths_of(rows))
    log_sizes = np.log(size * random.uniform(0.5, 2, count))
    for axis, name in enumerate("xyz"):
        low, high = bulk["min"][axis], bulk["max"][axis]
        middles = np.repeat(low + (high - low) * random.uniform(-0.25, 1.25, count // clump), clump)
        floaters[name] = middles + random.normal(0, size, count)
    if is_round:
        floaters["opacity"] = 0
        for name in SCALES:
            floaters[name] = log_sizes
    # The colour marks and numbers them.
    floaters["f_dc_0"] = 77
    floaters["f_dc_1"] = np.arange(count)
    return floaters


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("captures", type=Path, nargs="+")
    arguments = parser.parse_args()
    program = arguments.program
    print("| Capture | Balls | Clumps | Copies | Own splats | Worst view, dB | Seconds |")
    for capture in arguments.captures:
        with tempfile.TemporaryDirectory() as name:
            plain, dirty, clean = (Path(name) / f"{stem}.ply" for stem in ("plain", "dirty", "clean"))
            run(program, "convert", capture, plain, "--sh-degree=0", "--no-environment")
            rows = read_ply(plain)
            bulk = json.loads(run(program, "info", plain, "--json"))["bulk"]
            centres = cKDTree(centres_of(rows))
            removed = []
            for clump, is_round in ((1, True), (CLUMP_SPLATS, True), (1, False)):
                floaters = floaters_for(rows, bulk, clump, is_round)
                is_clear = centres.query(centres_of(floaters))[0] > TOUCHING_SIGMAS * lengths_of(floaters)
                is_clear = is_clear.reshape(-1, clump).all(axis=1).repeat(clump)
                write_ply(dirty, np.concatenate([rows, floaters]))
                run(program, "convert", dirty, clean, "--only-floaters", "--overwrite")
                found = read_ply(clean)
                is_found = np.isin(floaters["f_dc_1"], found["f_dc_1"][found["f_dc_0"] == 77])
                removed.append(f"{is_found.mean():.1%} ({is_found[is_clear].mean():.1%})")
            start = time.perf_counter()
            run(program, "convert", plain, clean, "--clean", "--overwrite")
            seconds = time.perf_counter() - start
            own = 1 - len(read_ply(clean)) / len(rows)
            # These are the first view, and three from around the subject.
            worst = min(
                view["psnr"]
                for cameras in (["--orbit=3"], first_view(program, plain))
                for view in json.loads(
                    run(program, "compare", plain, clean, "--size=480x270", "--json", *cameras)
                )["views"]
            )
            shares = " | ".join([*removed, f"{own:.2%}"])
            print(f"| {capture.name} | {shares} | {worst:.1f} | {seconds:.1f} |", flush=True)


def first_view(program: Path, capture: Path) -> list[str]:
    start = json.loads(run(program, "info", capture, "--json"))["start"]
    return [
        "--orbit=1",
        *(
            f"--{flag}={','.join(map(str, start[key]))}"
            for flag, key in (("eye", "position"), ("target", "target"))
        ),
    ]


if __name__ == "__main__":
    main()
