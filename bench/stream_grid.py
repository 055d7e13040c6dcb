#!/usr/bin/env python3
"""Cooks grids of copies of playbot, and flies from the ground to an overview of each with `stream_scene`."""

import argparse
import json
import math
import subprocess
import time
from pathlib import Path
from typing import Any

PLAYBOT_SPLATS = 500_000
SPACING = 2


def camera(position: list[float], yaw: float, pitch: float) -> dict[str, Any]:
    """With -y up, and turned down by `pitch`."""
    right = [math.cos(yaw), 0, -math.sin(yaw)]
    down = [-math.sin(pitch) * math.sin(yaw), math.cos(pitch), -math.sin(pitch) * math.cos(yaw)]
    forward = [math.cos(pitch) * math.sin(yaw), math.sin(pitch), math.cos(pitch) * math.cos(yaw)]
    rotation = list(zip(right, down, forward, strict=True))
    return {"width": 1920, "height": 1080, "fx": 1371, "fy": 1371, "position": position, "rotation": rotation}


def write_inputs(playbot: Path, copies: int, folder: Path) -> None:
    columns = math.ceil(math.sqrt(copies))
    half = SPACING * columns / 2
    places = ([SPACING * (i % columns) - half, 0, SPACING * (i // columns) - half] for i in range(copies))
    entities = [{"splat": str(playbot), "translation": place} for place in places]
    (folder / "grid.scene.json").write_text(json.dumps({"entities": entities}))
    cameras = [
        camera([-half - 0.7, -0.6, -half - 0.6], 0.8, 0.04),
        camera([0, -1.6 * half, -1.9 * half], 0, 0.75),
    ]
    (folder / "cameras.json").write_text(json.dumps(cameras))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("playbot", type=Path)
    parser.add_argument("millions", type=int, nargs="+", help="of splats in each grid")
    parser.add_argument("--work", type=Path, required=True, help="for 19 bytes a splat, and the pictures")
    parser.add_argument("--frames", type=int, default=1200)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    arguments = parser.parse_args()
    programs = arguments.bin.resolve()
    for millions in arguments.millions:
        folder = arguments.work / f"{millions}M"
        folder.mkdir(parents=True, exist_ok=True)
        write_inputs(arguments.playbot.resolve(), millions * 1_000_000 // PLAYBOT_SPLATS, folder)
        if not (folder / "grid.untoldgs").exists():
            start = time.monotonic()
            cook = ["convert", "grid.scene.json", "grid.untoldgs", "--sh-degree", "0", "--quiet"]
            subprocess.run([programs / "stipple", *cook], cwd=folder, check=True)
            print(f"{millions}M: cooked in {time.monotonic() - start:.0f} s", flush=True)
        flight = ["flight", "grid.untoldgs", "cameras.json", str(arguments.frames)]
        subprocess.run([programs / "stream_scene", *flight], cwd=folder, check=True)


if __name__ == "__main__":
    main()
