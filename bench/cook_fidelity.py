#!/usr/bin/env python3
"""Has splat-transform read each format that Stipple writes, and measures the largest errors in what it gets.

Beside each stands the error of its own round trip. No output passes through a reader of Stipple's.
Exits with 1 if an error, to two significant digits, is larger than that.
"""

import argparse
import bisect
import json
import math
import struct
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cook_tools import STIPPLE, add_data_flag, find_peer, print_heading, print_row, run

QUANTITIES = ("Position", "Log scale", "Quaternion", "Opacity", "Base colour", "SH")

# What is left of an error in a format that stores floats.
FLOAT_ERROR = 2e-6

# The values of each quantity.
Splat = list[list[float]]


@dataclass(frozen=True)
class Case:
    title: str
    output: str
    flags: str
    # splat-transform's decoding of the file that it wrote from the same source.
    their_round_trip: str


CASES = (
    Case("PLY", "a.ply", "", "../source.ply"),
    Case("GLB", "a.glb", "", "glb.ply"),
    Case("Compressed PLY", "a.compressed.ply", "", "compressed-ply.ply"),
    Case(".splat", "a.splat", "", "splat.ply"),
    Case("SPZ 3", "a.spz", "--spz-version 3 --spz-frame rdf", "spz.ply"),
    Case("SPZ 4", "a.spz", "--spz-frame rdf", "spz.ply"),
    Case("SOG 2", "a.sog", "", "sog-v2-bundled.ply"),
    Case("SOG 3", "a.sog", "--sog-version 3", "sog-v3-bundled.ply"),
    Case("SOG 2, unbundled", "2/meta.json", "", "sog-v2-unbundled.ply"),
    Case("SOG 3, unbundled", "3/meta.json", "--sog-version 3", "sog-v3-unbundled.ply"),
    Case("Streamed SOG 2", "2/lod-meta.json", "--lod-levels 3", "streamed-v2-lod0.ply"),
    Case("Streamed SOG 3", "3/lod-meta.json", "--lod-levels 3 --sog-version 3", "streamed-v3-lod0.ply"),
)


def read_ply(path: Path) -> list[Splat]:
    """Takes the binary floats that splat-transform writes."""
    header, _, body = path.read_bytes().partition(b"end_header\n")
    names = [line.split()[2] for line in header.decode().splitlines() if line.startswith("property")]
    prefixes = ("scale_", "rot_", "f_dc_", "f_rest_")
    numbered = [sorted(name for name in names if name.startswith(prefix)) for prefix in prefixes]
    splats = []
    for values in struct.iter_unpack(f"<{len(names)}f", body):
        row = dict(zip(names, values, strict=True))
        scale, rotation, dc, sh = ([row[name] for name in group] for group in numbered)
        opacity = (
            row["opacity_linear"] if "opacity_linear" in row else (1 + math.tanh(row["opacity"] / 2)) / 2
        )
        unit = [component / math.hypot(*rotation) for component in rotation]
        splats.append([[row["x"], row["y"], row["z"]], scale, unit, [opacity], dc, sh])
    return splats


def gap(a: Sequence[float], b: Sequence[float]) -> float:
    return max((abs(x - y) for x, y in zip(a, b, strict=False)), default=0)


def errors_between(a: Splat, b: Splat) -> list[float]:
    errors = [gap(ours, theirs) for ours, theirs in zip(a, b, strict=True)]
    errors[2] = min(errors[2], gap(a[2], [-component for component in b[2]]))
    return errors


def largest_errors(source: list[Splat], decoded: list[Splat]) -> list[float]:
    """Writers reorder splats, so each of the source is compared with the most like it of those nearby."""
    if len(decoded) != len(source):
        sys.exit(f"{len(decoded)} splats came back, not {len(source)}")
    decoded = sorted(decoded)
    xs = [splat[0][0] for splat in decoded]
    largest = [0.0] * len(QUANTITIES)
    for splat in source:
        begin, end = (bisect.bisect(xs, splat[0][0] + reach) for reach in (-0.01, 0.01))
        nearby = [other for other in decoded[begin:end] if gap(other[0], splat[0]) < 0.01]
        if not nearby:
            sys.exit(f"no splat came back near {splat[0]}")
        errors = min((errors_between(splat, other) for other in nearby), key=lambda each: sum(each[:3]))
        largest = [max(pair) for pair in zip(largest, errors, strict=True)]
    return [float(f"{error:.2g}") if error > FLOAT_ERROR else 0 for error in largest]


def check_coarser_levels(index: Path, peer: list[str], decoded: Path) -> None:
    for level, count in list(enumerate(json.loads(index.read_text())["counts"]))[1:]:
        run(*peer, index, "-L", level, decoded)
        if len(read_ply(decoded)) != count:
            sys.exit(f"level {level} of {index} does not have its {count} splats")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_flag(parser)
    conformance = parser.parse_args().data / "conformance"
    peer = find_peer()
    source = read_ply(conformance / "source.ply")
    print_heading("Stipple's / splat-transform's", *QUANTITIES)
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            output, decoded = Path(folder, case.output), Path(folder, "decoded.ply")
            run(STIPPLE, "convert", conformance / "source.ply", output, *case.flags.split())
            run(*peer, output, decoded)
            ours = largest_errors(source, read_ply(decoded))
            theirs = largest_errors(source, read_ply(conformance / "expected" / case.their_round_trip))
            pairs = list(zip(ours, theirs, strict=True))
            print_row(case.title, *(f"{a:g} / {b:g}" + (" (larger)" if a > b else "") for a, b in pairs))
            passed &= all(a <= b for a, b in pairs)
            if output.name == "lod-meta.json":
                check_coarser_levels(output, peer, decoded)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
