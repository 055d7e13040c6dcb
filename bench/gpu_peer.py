#!/usr/bin/env python3
"""Times Stipple beside an installed gsplat, on the same GPU, splats and cameras.

Each scene is merged into one PLY, which both renderers then read. With --cooked, Stipple draws a
.untoldgs and the PLY is decoded from that. Prints a line of JSON for each scene, for gpu_report.py.
Needs PyTorch, gsplat, SciPy and Pillow.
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
from scipy.spatial.transform import Rotation, Slerp

NEAR_PLANE = 0.2
WARM_FRAMES = 10
TIMED_FRAMES = 31
FRAMES_PER_LEG = 60
CUTS_PER_VIEW = 7

Camera = dict[str, Any]
Renderer = Callable[[dict[str, Any]], Any]


@dataclass
class Splats:
    means: torch.Tensor
    quats: torch.Tensor
    scales: torch.Tensor
    opacities: torch.Tensor
    sh: torch.Tensor
    degree: int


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


def frame_of(camera: Camera) -> dict[str, Any]:
    """The camera as both of gsplat's renderers take it."""
    pose = np.eye(4)
    pose[:3, :3] = camera["rotation"]
    pose[:3, 3] = camera["position"]
    cx, cy = camera.get("cx", camera["width"] / 2), camera.get("cy", camera["height"] / 2)
    lens = np.array([[camera["fx"], 0, cx], [0, camera["fy"], cy], [0, 0, 1]])
    view, intrinsics = (
        torch.tensor(m[None]).float().contiguous().cuda() for m in (np.linalg.inv(pose), lens)
    )
    size = {"width": camera["width"], "height": camera["height"]}
    return {"viewmats": view, "Ks": intrinsics, "near_plane": NEAR_PLANE, **size}


def doubled(camera: Camera) -> Camera:
    scaled = {"width", "height", "fx", "fy", "cx", "cy"}
    return {key: 2 * value if key in scaled else value for key, value in camera.items()}


def flight_through(cameras: list[Camera]) -> list[Camera]:
    """From each view straight to the next, and back to the first."""
    frames = []
    for start, end in zip(cameras, cameras[1:] + cameras[:1], strict=True):
        turn = Slerp([0, 1], Rotation.from_matrix([start["rotation"], end["rotation"]]))
        for share in np.arange(FRAMES_PER_LEG) / FRAMES_PER_LEG:
            position = (1 - share) * np.array(start["position"]) + share * np.array(end["position"])
            frames.append(
                start | {"position": position.tolist(), "rotation": turn(share).as_matrix().tolist()}
            )
    return frames


def frame_times(render: Renderer, cameras: list[Camera]) -> list[float]:
    """Of each camera in turn, after warming up on the first."""
    times = []
    for frame in [frame_of(camera) for camera in cameras[:1] * WARM_FRAMES + cameras]:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        render(frame)
        end.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end))
    return times[WARM_FRAMES:]


def psnr(reference: torch.Tensor, picture: Path) -> float:
    expected = (reference.clamp(0, 1) * 255).round().cpu().numpy()
    error = np.mean((expected - np.asarray(Image.open(picture).convert("RGB"))) ** 2)
    return 10 * math.log10(255**2 / error) if error > 0 else math.inf


@dataclass
class Stipple:
    program: Path
    asset: Path

    def run(self, command: str, cameras: list[Camera], *flags: str | Path) -> bytes:
        listed = self.asset.with_suffix(".cameras.json")
        listed.write_text(json.dumps(cameras))
        usual = ["--cameras", str(listed), "--near", str(NEAR_PLANE), "--quality", "full", "--quiet"]
        return subprocess.check_output(
            [self.program, command, self.asset, *usual, "--filter=trained", "--debug=no-paging", *flags]
        )

    def bench(self, cameras: list[Camera], flag: str) -> list[dict[str, Any]]:
        return json.loads(self.run("bench", cameras, flag, "--json"))["views"]


def measure_stills(stipple: Stipple, peers: dict[str, Renderer], cameras: list[Camera]) -> list[Any]:
    sized = cameras + [doubled(camera) for camera in cameras]
    views = stipple.bench(sized, "--samples")
    for view, camera in zip(views, sized, strict=True):
        view["size"] = [camera["width"], camera["height"]]
        for name, render in peers.items():
            view[name] = statistics.median(frame_times(render, [camera] * TIMED_FRAMES))

    pictures = stipple.asset.with_suffix("")
    stipple.run("render", cameras, "--out", pictures)
    for index, camera in enumerate(cameras):
        views[index]["psnr"] = psnr(peers["rasterization"](frame_of(camera)), pictures / f"{index:05}.png")
    return views


def measure_motion(stipple: Stipple, inference: Renderer, cameras: list[Camera]) -> dict[str, Any]:
    """The time of every frame of a flight, and then of cuts from each view to the next."""
    flight = flight_through(cameras)
    frames = flight + (cameras[1:] + cameras[:1]) * CUTS_PER_VIEW
    times = {
        "stipple": [view["gpuMs"] for view in stipple.bench(frames, "--live")],
        "inference": frame_times(inference, frames),
    }
    return {
        "flight": {name: each[: len(flight)] for name, each in times.items()},
        "cuts": {name: each[len(flight) :] for name, each in times.items()},
    }


def measure_scene(program: Path, source: Path, listed: Path, work: Path, cooked: bool) -> dict[str, Any]:
    name = listed.name.split(".")[0]
    cameras = json.loads(listed.read_text())
    ply = work / f"{name}.ply"
    stipple = Stipple(program, work / f"{name}.untoldgs" if cooked else ply)
    subprocess.run([program, "convert", source, stipple.asset, "--quiet"], check=True)
    if cooked:
        subprocess.run([program, "convert", stipple.asset, ply, "--quiet"], check=True)

    splats = read_ply(ply)
    arrays = (splats.means, splats.quats, splats.scales, splats.opacities, splats.sh)
    packed = GaussianInferenceScene.from_gaussian_tensors(*arrays, splats.degree, "none", id=name)
    # Both at their fastest settings that keep the picture.
    with GaussianInferenceRenderer(packed, tile_size=8) as inference:
        peers: dict[str, Renderer] = {
            "rasterization": lambda frame: gsplat.rasterization(
                *arrays, sh_degree=splats.degree, packed=False, **frame
            )[0][0],
            "inference": lambda frame: inference.render(**frame),
        }
        return {
            "scene": name,
            "cooked": cooked,
            "splats": len(splats.means),
            "shDegree": splats.degree,
            "device": torch.cuda.get_device_name(),
            "gsplat": gsplat.__version__,
            "views": measure_stills(stipple, peers, cameras),
            **measure_motion(stipple, peers["inference"], cameras),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stipple", type=Path, default=Path(__file__).parents[1] / "build/bin/stipple")
    parser.add_argument(
        "--scene", type=Path, nargs=2, action="append", required=True, metavar=("SOURCE", "CAMERAS")
    )
    parser.add_argument("--cooked", action="store_true", help="cook each scene first")
    arguments = parser.parse_args()

    for source, cameras in arguments.scene:
        with tempfile.TemporaryDirectory() as work, torch.inference_mode():
            result = measure_scene(arguments.stipple, source, cameras, Path(work), arguments.cooked)
        print(json.dumps(result), flush=True)
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
