#!/usr/bin/env python3
"""Times Stipple beside an installed gsplat, on the same GPU, splats and cameras, and prints the ratios.

Each scene is merged into one PLY, which both renderers then read. With --cooked, Stipple draws a
.untoldgs and the PLY is decoded from that. Needs PyTorch, gsplat and Pillow.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gsplat
import numpy as np
import torch
from gsplat.experimental import GaussianInferenceRenderer, GaussianInferenceScene
from PIL import Image

NEAR_PLANE = 0.2
WARM_FRAMES = 10
TIMED_FRAMES = 31


@dataclass
class Splats:
    means: torch.Tensor
    quats: torch.Tensor
    scales: torch.Tensor
    opacities: torch.Tensor
    sh: torch.Tensor
    degree: int


@dataclass
class Row:
    name: str
    ours: dict[str, Any]
    rasterization_ms: float
    inference_ms: float
    psnr: float


def read_ply(path: Path) -> Splats:
    """Reads the all-float layout that `stipple convert` writes."""
    names: list[str] = []
    with path.open("rb") as file:
        while (words := file.readline().decode().split()) != ["end_header"]:
            if words[0] == "property":
                names.append(words[2])
        table = torch.from_numpy(np.fromfile(file, dtype="<f4").reshape(-1, len(names))).cuda()

    def columns(wanted: list[str]) -> torch.Tensor:
        return table[:, [names.index(name) for name in wanted]].contiguous()

    def numbered(prefix: str) -> torch.Tensor:
        return columns([name for name in names if name.startswith(prefix)])

    rest = numbered("f_rest_")
    rest = rest.reshape(len(table), 3, rest.shape[1] // 3).transpose(1, 2)
    sh = torch.cat([numbered("f_dc_")[:, None, :], rest], dim=1).contiguous()
    return Splats(
        means=columns(["x", "y", "z"]),
        quats=torch.nn.functional.normalize(numbered("rot_"), dim=-1),
        scales=numbered("scale_").exp(),
        opacities=columns(["opacity"])[:, 0].sigmoid(),
        sh=sh,
        degree=math.isqrt(sh.shape[1]) - 1,
    )


def matrices(camera: dict[str, Any]) -> tuple[torch.Tensor, torch.Tensor]:
    """World-to-camera and intrinsics, each as a batch of one."""
    pose = np.eye(4)
    pose[:3, :3] = camera["rotation"]
    pose[:3, 3] = camera["position"]
    cx, cy = camera.get("cx", camera["width"] / 2), camera.get("cy", camera["height"] / 2)
    lens = np.array([[camera["fx"], 0, cx], [0, camera["fy"], cy], [0, 0, 1]])
    view, intrinsics = (
        torch.tensor(m[None]).float().contiguous().cuda() for m in (np.linalg.inv(pose), lens)
    )
    return view, intrinsics


def median_ms(draw: Callable[[], object]) -> float:
    times = []
    for _ in range(WARM_FRAMES + TIMED_FRAMES):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        draw()
        end.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end))
    return float(statistics.median(times[WARM_FRAMES:]))


def psnr(reference: torch.Tensor, picture: Path) -> float:
    expected = (reference.clamp(0, 1) * 255).round().cpu().numpy()
    error = np.mean((expected - np.asarray(Image.open(picture).convert("RGB"))) ** 2)
    return 10 * math.log10(255**2 / error) if error > 0 else math.inf


def measure_peer(
    splats: Splats, inference: GaussianInferenceRenderer, camera: dict[str, Any], picture: Path
) -> tuple[float, float, float]:
    """Both of gsplat's renderers at their fastest full-quality settings, and our picture's PSNR."""
    view, intrinsics = matrices(camera)
    frame = {"viewmats": view, "Ks": intrinsics, "near_plane": NEAR_PLANE}
    frame |= {"width": camera["width"], "height": camera["height"]}
    arrays = (splats.means, splats.quats, splats.scales, splats.opacities, splats.sh)

    def rasterize() -> torch.Tensor:
        return gsplat.rasterization(*arrays, sh_degree=splats.degree, packed=False, **frame)[0][0]

    return median_ms(rasterize), median_ms(lambda: inference.render(**frame)), psnr(rasterize(), picture)


def measure_scene(stipple: Path, source: Path, cameras: Path, work: Path, cooked: bool) -> list[Row]:
    name = cameras.name.split(".")[0]
    ply = work / f"{name}.ply"
    asset = work / f"{name}.untoldgs" if cooked else ply
    subprocess.run([stipple, "convert", source, asset, "--quiet"], check=True)
    if cooked:
        subprocess.run([stipple, "convert", asset, ply, "--quiet"], check=True)
    flags = [str(asset), "--cameras", str(cameras), "--near", str(NEAR_PLANE), "--quality", "full", "--quiet"]
    subprocess.run([stipple, "render", *flags, "--out", work / name], check=True)
    ours = json.loads(subprocess.check_output([stipple, "bench", *flags, "--json"]))
    print(f"{name}: {ours['device']} beside gsplat {gsplat.__version__} on {torch.cuda.get_device_name()}")

    splats = read_ply(ply)
    ply.unlink()
    packed = GaussianInferenceScene.from_gaussian_tensors(
        splats.means, splats.quats, splats.scales, splats.opacities, splats.sh, splats.degree, "none", id=name
    )
    rows = []
    with GaussianInferenceRenderer(packed, tile_size=8) as inference:
        for index, (camera, view) in enumerate(
            zip(json.loads(cameras.read_text()), ours["views"], strict=True)
        ):
            peer = measure_peer(splats, inference, camera, work / name / f"{index:05}.png")
            rows.append(Row(f"{name} {view['name']}", view, *peer))
    return rows


def print_tables(rows: list[Row]) -> None:
    print("\n| View | Drawn | Stipple, ms | `rasterization`, ms | Ratio | Inference, ms | Ratio | PSNR, dB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for row in rows:
        ms = row.ours["gpuMs"]
        print(
            f"| {row.name} | {row.ours['drawn']:,} | {ms:.3f} | {row.rasterization_ms:.2f} "
            f"| {row.rasterization_ms / ms:.2f} | {row.inference_ms:.3f} | {row.inference_ms / ms:.2f} "
            f"| {row.psnr:.1f} |"
        )
    classic = statistics.geometric_mean(row.rasterization_ms / row.ours["gpuMs"] for row in rows)
    inference = statistics.geometric_mean(row.inference_ms / row.ours["gpuMs"] for row in rows)
    print(f"| Geometric mean | | | | {classic:.2f} | | {inference:.2f} | |")

    stages = list(rows[0].ours["stages"])
    print("\n| View | " + " | ".join(stages) + " | Wall |\n|---|" + "--:|" * (len(stages) + 1))
    for row in rows:
        times = [*row.ours["stages"].values(), row.ours["wallMs"]]
        print(f"| {row.name} | " + " | ".join(f"{ms:.3f}" for ms in times) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stipple", type=Path, default=Path(__file__).parents[1] / "build/bin/stipple")
    parser.add_argument(
        "--scene", type=Path, nargs=2, action="append", required=True, metavar=("SOURCE", "CAMERAS")
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to leave Stipple's pictures")
    parser.add_argument("--cooked", action="store_true", help="cook each scene first")
    arguments = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        for source, cameras in arguments.scene:
            work = arguments.keep or Path(scratch)
            rows += measure_scene(arguments.stipple, source, cameras, work, arguments.cooked)
            torch.cuda.empty_cache()
    print_tables(rows)


if __name__ == "__main__":
    main()
