#!/usr/bin/env python3
"""Turns captures onto all six axes and tilts them, and counts how often `info` finds their up."""

import argparse
import json
import math
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

AXES = ["0,0,0", "90,0,0", "180,0,0", "-90,0,0", "0,0,90", "0,0,-90"]
TILTS = ["5,0,3", "17,40,-9", "125,20,70"]
RIGHT_WAY_UP_DEGREES = 25


def matrix_of(degrees: str) -> Any:
    """As --rotate turns: about x, then y, then z."""
    matrix = np.eye(3)
    for axis, angle in enumerate(math.radians(float(part)) for part in degrees.split(",")):
        turn, (a, b) = np.eye(3), ((axis + 1) % 3, (axis + 2) % 3)
        turn[a, a] = turn[b, b] = math.cos(angle)
        turn[b, a], turn[a, b] = math.sin(angle), -math.sin(angle)
        matrix = turn @ matrix
    return matrix


def error_after(program: Path, capture: dict[str, Any], degrees: str) -> tuple[float, bool]:
    """Returns the error in degrees, and whether the estimate is sure. A .splat does not state its up."""
    with tempfile.TemporaryDirectory() as folder:
        turned = Path(folder) / "turned.splat"
        command = [
            "convert",
            capture["source"],
            turned,
            f"--rotate={degrees}",
            "--no-environment",
            "--allow-loss",
        ]
        subprocess.run([program, "-q", *command], check=True)
        info = json.loads(subprocess.check_output([program, "-q", "info", turned, "--json"]))
    wanted = matrix_of(degrees) @ capture["up"] / np.linalg.norm(capture["up"])
    return math.degrees(math.acos(np.clip(wanted @ info["estimatedUp"], -1, 1))), info["isUpSure"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("labels", type=Path, help='a JSON list of {"source", "up", "kind"}')
    arguments = parser.parse_args()
    right = wrong = wrong_and_sure = 0
    print("| Capture | Right of 6 | Sure of 6 | Degrees off, when tilted |")
    for capture in json.loads(arguments.labels.read_text()):
        cases = [error_after(arguments.program, capture, degrees) for degrees in AXES]
        own = sum(error < RIGHT_WAY_UP_DEGREES for error, _ in cases)
        right, wrong = right + own, wrong + len(cases) - own
        wrong_and_sure += sum(error >= RIGHT_WAY_UP_DEGREES and is_sure for error, is_sure in cases)
        tilts = [] if capture["kind"] == "object" else TILTS
        errors = ", ".join(f"{error_after(arguments.program, capture, degrees)[0]:.1f}" for degrees in tilts)
        print(
            f"| {Path(capture['source']).name} | {own} | {sum(is_sure for _, is_sure in cases)} | {errors} |",
            flush=True,
        )
    print(f"{right} right and {wrong} wrong, {wrong_and_sure} of them without a warning")


if __name__ == "__main__":
    main()
