#!/usr/bin/env python3
"""Times the splats of each view with and without a wall that hides the left four fifths of its picture."""

import argparse
import base64
import json
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HIDDEN_SHARE = 0.8
WALL_DEPTH = 0.5


def wall_before(camera: dict[str, Any]) -> dict[str, Any]:
    """As glTF, whose x and y are the opposite of ours."""
    corners = b""
    for across, down in ((0, 0), (0, 1), (HIDDEN_SHARE, 0), (HIDDEN_SHARE, 1)):
        ray = (
            (across - 0.5) * camera["width"] / camera["fx"],
            (down - 0.5) * camera["height"] / camera["fy"],
            1,
        )
        x, y, z = (
            start + WALL_DEPTH * sum(a * b for a, b in zip(row, ray, strict=True))
            for start, row in zip(camera["position"], camera["rotation"], strict=True)
        )
        corners += struct.pack("<3f", -x, -y, z)
    uri = "data:application/octet-stream;base64," + base64.b64encode(corners).decode()
    triangle_strip, floats = 5, 5126
    return {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": triangle_strip}]}],
        "accessors": [{"bufferView": 0, "componentType": floats, "count": 4, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": len(corners)}],
        "buffers": [{"byteLength": len(corners), "uri": uri}],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Further flags go to `stipple bench`.")
    parser.add_argument("source")
    parser.add_argument("cameras", type=Path)
    parser.add_argument("--stipple", type=Path, default=Path(__file__).parent.parent / "build/bin/stipple")
    arguments, flags = parser.parse_known_args()

    print("| View | Drawn | ms | With the wall | ms | Meshes, ms |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        wall, cameras = Path(folder, "wall.gltf"), Path(folder, "cameras.json")

        def timed(*sources: str | Path) -> Any:
            command = [
                arguments.stipple,
                "bench",
                *sources,
                "--cameras",
                cameras,
                "--quality",
                "full",
                "--json",
            ]
            return json.loads(subprocess.check_output([*command, *flags]))["views"][0]

        for camera in json.loads(arguments.cameras.read_text()):
            wall.write_text(json.dumps(wall_before(camera)))
            cameras.write_text(json.dumps([camera]))
            bare, walled = timed(arguments.source), timed(arguments.source, wall)
            print(
                f"| {bare['name']} | {bare['drawn']:,} | {bare['gpuMs']:.2f} "
                f"| {walled['drawn']:,} | {walled['gpuMs']:.2f} | {walled['meshMs']:.2f} |"
            )


if __name__ == "__main__":
    main()
