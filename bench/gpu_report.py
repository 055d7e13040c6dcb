#!/usr/bin/env python3
"""Turns the output of gpu_peer.py into tables and a plot. Needs Matplotlib."""

import argparse
import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

Record = dict[str, Any]

# What a stage cannot avoid: bytes of the passes' records, and instructions for a sample that counts.
PROJECTED_BYTES = 32
FOOTPRINT_BYTES = 8
PAIR_BYTES = 8
SLOT_BYTES = 4
SAMPLE_INSTRUCTIONS = 11


@dataclass
class Limits:
    bytes_per_second: float
    instructions_per_second: float


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    print("\n| " + " | ".join(heading) + " |\n|---|" + "--:|" * (len(heading) - 1))
    for row in rows:
        print("| " + " | ".join(row) + " |")


def views_at(scenes: list[Record], size: tuple[int, ...]) -> list[Record]:
    return [
        scene | view | {"name": f"{scene['scene']} {view['name']}"}
        for scene in scenes
        for view in scene["views"]
        if tuple(view["size"]) == size
    ]


def print_times(views: list[Record]) -> None:
    peers = ["rasterization", "inference"]
    rows = []
    for view in views:
        row = [view["name"], f"{view['drawn']:,}", f"{view['gpuMs']:.3f}"]
        for peer in peers:
            row += [f"{view[peer]:.2f}", f"{view[peer] / view['gpuMs']:.2f}"]
        rows.append([*row, f"{view['psnr']:.1f}" if "psnr" in view else ""])
    means = [statistics.geometric_mean(view[peer] / view["gpuMs"] for view in views) for peer in peers]
    rows.append(["Geometric mean", "", "", "", f"{means[0]:.2f}", "", f"{means[1]:.2f}", ""])
    print_table(
        [
            "View",
            "Drawn",
            "Stipple, ms",
            "`rasterization`, ms",
            "Ratio",
            "Inference, ms",
            "Ratio",
            "PSNR, dB",
        ],
        rows,
    )


def floors_of(view: Record, limits: Limits) -> dict[str, float]:
    """In seconds, by the stages that each covers."""
    drawn, pairs = view["drawn"], view["overdraw"]["pairs"]
    pixels = view["size"][0] * view["size"][1]
    degree = view["shDegree"]
    stored = 16 + 3 * degree * (degree + 2) if view["cooked"] else 32 + (8 << degree if degree else 0)
    moved = {
        "project": drawn * (stored + PROJECTED_BYTES + FOOTPRINT_BYTES),
        "bin": drawn * FOOTPRINT_BYTES + pairs * PAIR_BYTES,
        "sort": pairs * (PAIR_BYTES + SLOT_BYTES),
        "blend": pairs * SLOT_BYTES + drawn * PROJECTED_BYTES + pixels * 4,
    }
    floors = {stages: count / limits.bytes_per_second for stages, count in moved.items()}
    instructions = view["overdraw"]["blended"] * pixels * SAMPLE_INSTRUCTIONS
    floors["blend"] = max(floors["blend"], instructions / limits.instructions_per_second)
    return floors


def print_stages(views: list[Record], limits: Limits) -> None:
    rows = []
    for view in views:
        left = dict(view["stages"])
        row = [view["name"]]
        for stages, floor in floors_of(view, limits).items():
            row.append(f"{1e3 * sum(left.pop(stage) for stage in stages.split()):.0f} ({1e6 * floor:.0f})")
        rows.append([*row, f"{1e3 * sum(left.values()):.0f}"])
    print_table(["View", "`project`", "`bin`", "`sort`", "`blend`", "The rest"], rows)


def print_overdraw(views: list[Record]) -> None:
    rows = [
        [view["name"]]
        + [
            f"{view[run][count]:.0f}"
            for count in ("evaluated", "blended")
            for run in ("overdraw", "overdrawWithoutStop")
        ]
        for view in views
    ]
    print_table(["View", "Evaluated", "Without the stop", "Blended", "Without the stop"], rows)


def print_motion(scenes: list[Record]) -> None:
    rows = []
    for scene in scenes:
        row = [scene["scene"]]
        for times in (scene["flight"], scene["cuts"]):
            for pick in (statistics.median, max):
                ours = pick(times["stipple"])
                row.append(f"{ours:.2f} ({pick(times['inference']) / ours:.2f})")
        rows.append(row)
    print_table(["Scene", "Flight, median", "Flight, worst", "Cuts, median", "Cuts, worst"], rows)


def plot(views: list[Record], path: Path) -> None:
    figure, axes = plt.subplots(figsize=(6, 3.6))
    for key, label in {
        "rasterization": "gsplat",
        "inference": "gsplat, inference",
        "gpuMs": "Stipple",
    }.items():
        axes.loglog([view["drawn"] / 1e6 for view in views], [view[key] for view in views], "o", label=label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.set(xlabel="Splats drawn, millions", ylabel="Frame, ms", title=views[0]["device"])
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, dpi=100, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--plot", type=Path, required=True, metavar="PNG")
    parser.add_argument(
        "--bandwidth", type=float, default=3.0e12, help="bytes a second; an H100's by default"
    )
    parser.add_argument("--rate", type=float, default=33.5e12, help="instructions a second, likewise")
    arguments = parser.parse_args()

    scenes = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    sizes = sorted({tuple(view["size"]) for scene in scenes for view in scene["views"]})
    for size in sizes:
        print(f"\n{size[0]}x{size[1]} on {scenes[0]['device']}, beside gsplat {scenes[0]['gsplat']}")
        views = views_at(scenes, size)
        print_times(views)
        print_stages(views, Limits(arguments.bandwidth, arguments.rate))
        print_overdraw(views)
    print_motion(scenes)
    plot(views_at(scenes, sizes[0]), arguments.plot)


if __name__ == "__main__":
    main()
