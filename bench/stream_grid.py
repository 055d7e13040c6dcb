#!/usr/bin/env python3
"""Joins copies of taebak into one .stipple, and flies from its ground to an overview with `stream_scene`."""

import argparse
import json
import math
import subprocess
import time
from pathlib import Path
from typing import Any

SPACING_X = 50
SPACING_Z = 22
FOCAL_LENGTH = 1371


def camera(position: list[float], yaw: float, pitch: float) -> dict[str, Any]:
    """With -y up, and turned down by `pitch`."""
    right = [math.cos(yaw), 0, -math.sin(yaw)]
    down = [-math.sin(pitch) * math.sin(yaw), math.cos(pitch), -math.sin(pitch) * math.cos(yaw)]
    forward = [math.cos(pitch) * math.sin(yaw), math.sin(pitch), math.cos(pitch) * math.cos(yaw)]
    rotation = list(zip(right, down, forward, strict=True))
    lens = {"width": 1920, "height": 1080, "fx": FOCAL_LENGTH, "fy": FOCAL_LENGTH}
    return {**lens, "position": position, "rotation": rotation}


def grid_of(copies: int) -> list[list[float]]:
    """Returns places that fill about a square, from zero on."""
    columns = math.ceil(math.sqrt(copies * SPACING_Z / SPACING_X))
    return [[SPACING_X * (i % columns), 0, SPACING_Z * (i // columns)] for i in range(copies)]


def cameras_over(places: list[list[float]]) -> list[dict[str, Any]]:
    """The first stands on the ground of one corner and looks across, and the last sees all."""
    width = max(x for x, _, _ in places)
    depth = max(z for _, _, z in places)
    half = max(width + SPACING_X, depth + SPACING_Z) / 2
    return [
        camera([-10, -0.5, 0.5], 1.2, 0.05),
        camera([width / 2, -1.3 * half, depth / 2 - 1.5 * half], 0, 0.8),
    ]


def convert(stipple: Path, source: Path, output: Path) -> None:
    if output.exists():
        return
    start = time.monotonic()
    subprocess.run([stipple, "convert", source, output, "--quiet"], check=True)
    print(f"{output}: {output.stat().st_size / 1e6:.0f} MB in {time.monotonic() - start:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taebak", type=Path)
    parser.add_argument("copies", type=int, nargs="+", help="in each grid; 236 make a billion splats")
    parser.add_argument("--work", type=Path, required=True, help="for about 70 MB a copy")
    parser.add_argument("--frames", type=int, default=1200)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    arguments = parser.parse_args()
    programs = arguments.bin.resolve()
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    convert(programs / "stipple", arguments.taebak, work / "part.stipple")

    for copies in arguments.copies:
        places = grid_of(copies)
        scene = work / f"{copies}.scene.json"
        scene.write_text(
            json.dumps({"entities": [{"splat": "part.stipple", "translation": at} for at in places]})
        )
        (work / f"{copies}.cameras.json").write_text(json.dumps(cameras_over(places)))
        convert(programs / "stipple", scene, work / f"{copies}.stipple")
        frames = str(arguments.frames)
        files = [f"{copies}.stipple", f"{copies}.cameras.json"]
        # This run leaves the shaders in the driver's cache, and the file in the system's.
        subprocess.check_output([programs / "stream_scene", "first", *files], cwd=work)
        commands = [["first"], ["flight", frames, "0"], ["flight", frames, "120"], ["stills", frames]]
        for name, *rest in commands if copies == max(arguments.copies) else commands[:2]:
            subprocess.run([programs / "stream_scene", name, *files, *rest], cwd=work, check=True)


if __name__ == "__main__":
    main()
