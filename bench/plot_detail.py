#!/usr/bin/env python3
"""Turns the output of `render_detail quality`, one CSV a scene, into a table and a plot. Needs Matplotlib."""

import argparse
import csv
import statistics
from pathlib import Path

import matplotlib.pyplot as plt

RULES = {"uniform": "Uniform quotas", "density": "Untold's density cap", "error": "By error (default)"}

Scores = dict[str, dict[float, float]]


def read_scores(path: Path) -> Scores:
    """The mean PSNR over a scene's views, by rule and share."""
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    shares = sorted({float(row["share"]) for row in rows})
    return {
        rule: {
            share: statistics.mean(
                float(row["psnr"]) for row in rows if row["rule"] == rule and float(row["share"]) == share
            )
            for share in shares
        }
        for rule in RULES
    }


def print_table(scenes: dict[str, Scores]) -> None:
    shares = list(next(iter(scenes.values()))["error"])
    print("| Scene | Rule | " + " | ".join(f"{share:.0%}" for share in shares) + " |")
    print("|---|---|" + "--:|" * len(shares))
    for name, scores in scenes.items():
        for rule, label in RULES.items():
            print(f"| {name} | {label} | " + " | ".join(f"{db:.1f}" for db in scores[rule].values()) + " |")
    leads = [
        scores["error"][share] - scores["density"][share] for scores in scenes.values() for share in shares
    ]
    print(f"\nThe default leads the density cap by {statistics.mean(leads):.1f} dB on average.")


def plot(scenes: dict[str, Scores], path: Path) -> None:
    figure, axes = plt.subplots(1, len(scenes), figsize=(3.2 * len(scenes), 3.2), sharey=True, squeeze=False)
    for panel, (name, scores) in zip(axes[0], scenes.items(), strict=True):
        for rule, label in RULES.items():
            panel.semilogx(list(scores[rule]), list(scores[rule].values()), marker="o", label=label)
        panel.set_xticks(list(scores["error"]), [f"{share:.0%}" for share in scores["error"]])
        panel.minorticks_off()
        panel.set(title=name, xlabel="Splats drawn")
        panel.grid(alpha=0.3)
    axes[0][0].set_ylabel("PSNR against the full picture, dB")
    axes[0][0].legend(fontsize="small", loc="upper left")
    figure.savefig(path, dpi=100, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", type=Path, nargs="+", metavar="SCENE.csv")
    parser.add_argument("--plot", type=Path, required=True, metavar="PNG")
    arguments = parser.parse_args()
    scenes = {path.stem: read_scores(path) for path in arguments.scores}
    print_table(scenes)
    plot(scenes, arguments.plot)


if __name__ == "__main__":
    main()
