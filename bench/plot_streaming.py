#!/usr/bin/env python3
"""Plots the output of `stream_scene opening`, one CSV a scene, as PSNR against bytes. Needs Matplotlib."""

import argparse
import csv
import math
from pathlib import Path

import matplotlib.pyplot as plt

# Where a picture that equals the reference is drawn.
CEILING_DB = 60


def read_curve(path: Path) -> tuple[list[float], list[float]]:
    """Megabytes and decibels of the frames that show anything."""
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["drawn"]) > 0]
    scores = [float(row["psnr"]) for row in rows]
    return (
        [int(row["bytes"]) / 1e6 for row in rows],
        [CEILING_DB if math.isinf(score) else min(score, CEILING_DB) for score in scores],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, nargs="+", metavar="SCENE.csv")
    parser.add_argument("--plot", type=Path, required=True, metavar="PNG")
    arguments = parser.parse_args()
    figure, axes = plt.subplots(figsize=(7, 3.6))
    for path in arguments.curves:
        style = "--" if "untoldgs" in path.stem else "-"
        axes.semilogx(*read_curve(path), style, marker=".", drawstyle="steps-post", label=path.stem)
    axes.set(xlabel="Fetched, MB", ylabel=f"PSNR, up to {CEILING_DB} dB")
    axes.grid(alpha=0.3)
    axes.legend(fontsize="small", loc="upper left")
    figure.savefig(arguments.plot, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main()
