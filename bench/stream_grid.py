#!/usr/bin/env python3
"""Cooks grids of copies of playbot, and flies from the ground to an overview of each with `stream_scene`."""

import argparse
import json
import math
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

PLAYBOT_SPLATS = 500_000
SPACING = 2
FOCAL_LENGTH = 1371

PART_SIDE = 5
TIERS = 10
SPLATS_PER_PIXEL = 1


def camera(position: list[float], yaw: float, pitch: float) -> dict[str, Any]:
    """With -y up, and turned down by `pitch`."""
    right = [math.cos(yaw), 0, -math.sin(yaw)]
    down = [-math.sin(pitch) * math.sin(yaw), math.cos(pitch), -math.sin(pitch) * math.cos(yaw)]
    forward = [math.cos(pitch) * math.sin(yaw), math.sin(pitch), math.cos(pitch) * math.cos(yaw)]
    rotation = list(zip(right, down, forward, strict=True))
    lens = {"width": 1920, "height": 1080, "fx": FOCAL_LENGTH, "fy": FOCAL_LENGTH}
    return {**lens, "position": position, "rotation": rotation}


def grid_of(count: int, spacing: float) -> list[list[float]]:
    """Places in a square around zero."""
    columns = math.ceil(math.sqrt(count))
    middle = (columns - 1) / 2
    return [[spacing * (i % columns - middle), 0, spacing * (i // columns - middle)] for i in range(count)]


def write_cameras(copies: int, folder: Path) -> None:
    half = SPACING * math.ceil(math.sqrt(copies)) / 2
    cameras = [
        camera([0.3 - half, -0.6, 0.4 - half], 0.8, 0.04),
        camera([1, -1.6 * half, 1 - 1.9 * half], 0, 0.75),
    ]
    (folder / "cameras.json").write_text(json.dumps(cameras))


def cook(stipple: Path, playbot: Path, copies: int, output: Path, *flags: str) -> None:
    entities = [{"splat": str(playbot), "translation": place} for place in grid_of(copies, SPACING)]
    source = output.with_name("source.scene.json")
    source.write_text(json.dumps({"entities": entities}))
    start = time.monotonic()
    subprocess.run([stipple, "convert", source, output, "--sh-degree", "0", "--quiet", *flags], check=True)
    print(f"{output}: cooked in {time.monotonic() - start:.0f} s", flush=True)


def tier_distances() -> list[float | None]:
    """Each tier is left where it has SPLATS_PER_PIXEL on ground that faces the camera at a part's rim."""
    first = FOCAL_LENGTH * SPACING * math.sqrt(SPLATS_PER_PIXEL / PLAYBOT_SPLATS)
    return [*(PART_SIDE * SPACING / 2 + first * math.sqrt(2**tier) for tier in range(TIERS - 1)), None]


def lay_out_parts(cooked: Path, parts: int, scene: Path) -> None:
    """The parts would all cook to the same bytes. Each gets a copy, so that they share nothing."""
    entities = []
    for number, place in enumerate(grid_of(parts, PART_SIDE * SPACING)):
        folder = scene.with_name(f"part-{number}")
        if not folder.exists():
            shutil.copytree(cooked, folder)
        splat = f"{folder.name}/part_lod0.untoldgs"
        entities.append({"splat": splat, "translation": place, "maxDistances": tier_distances()})
    scene.write_text(json.dumps({"entities": entities}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("playbot", type=Path)
    parser.add_argument("millions", type=int, nargs="+", help="of splats in each grid")
    parser.add_argument("--tiers", action="store_true", help="in parts of 12.5M splats, each with tiers")
    parser.add_argument("--work", type=Path, required=True, help="for 19 bytes a splat, or 38 with tiers")
    parser.add_argument("--frames", type=int, default=1200)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    arguments = parser.parse_args()
    programs = arguments.bin.resolve()
    playbot = arguments.playbot.resolve()
    part = arguments.work / "part"
    if arguments.tiers and not (part / "part_lod0.untoldgs").exists():
        part.mkdir(parents=True, exist_ok=True)
        cook(programs / "stipple", playbot, PART_SIDE**2, part / "part.untoldgs", "--lod-levels", str(TIERS))
    for millions in arguments.millions:
        folder = arguments.work / f"{millions}M"
        folder.mkdir(parents=True, exist_ok=True)
        copies = millions * 1_000_000 // PLAYBOT_SPLATS
        source = folder / ("parts.scene.json" if arguments.tiers else "grid.untoldgs")
        if arguments.tiers:
            lay_out_parts(part, math.ceil(copies / PART_SIDE**2), source)
        elif not source.exists():
            cook(programs / "stipple", playbot, copies, source)
        write_cameras(copies, folder)
        flight = ["flight", source.name, "cameras.json", str(arguments.frames)]
        subprocess.run([programs / "stream_scene", *flight], cwd=folder, check=True)


if __name__ == "__main__":
    main()
