"""Draws the frames of a camera path."""

import asyncio
import inspect
import os
import threading
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import ArrayLike

from .._arguments import Count, Filter, PathLike, Progress, Quality, anchored, path_of, paths_of
from .._camera import Camera, fields_of
from .._clips import rate_of, times_of
from .._errors import ArgumentError, DeviceError
from .._frames import Frame
from .._scene import Scene
from ._spread import spread


@dataclass(frozen=True)
class _Shoot:
    """What the frames of one call share."""

    # A later call opens the sources again, since they may have changed.
    token: str

    sources: list[bytes]
    scene_options: dict[str, Any]
    render_options: dict[str, Any]


class _KeptScene:
    """A worker's process holds one scene at most, so that its ceiling is the worker's."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._token = ""
        self._scene: Scene | None = None

    def render(self, shoot: _Shoot, camera: Camera, time: float) -> Frame:
        with self._lock:
            if self._scene is None or self._token != shoot.token:
                self.close(self._token)
                self._scene, self._token = Scene(*shoot.sources, **shoot.scene_options), shoot.token
            try:
                return self._scene.render(
                    camera, time=time, repeatable=True, **{**shoot.render_options, "outputs": "image"}
                )
            except DeviceError:
                self.close(shoot.token)
                raise

    def close(self, token: str) -> None:
        with self._lock:
            if self._scene is not None and self._token == token:
                self._scene.close()
                self._scene = None


_kept = _KeptScene()


def _draw(shoot: _Shoot, camera: Camera, time: float, path: Path, overwrite: bool) -> Path:
    _kept.render(shoot, camera, time).save(path, overwrite=overwrite)
    return path


async def _close(token: str) -> None:
    # This runs in the worker's event loop, which must not wait for a frame.
    await asyncio.to_thread(_kept.close, token)


def _times_of(time: ArrayLike | None, fps: float | None, count: int) -> list[float]:
    if time is not None and fps is None:
        return times_of(time, count)
    (start,) = times_of(0 if time is None else time, 1)
    return list(start + np.arange(count) / rate_of(30 if fps is None else fps))


def render_frames(
    client: Client,
    source: PathLike | Iterable[PathLike],
    cameras: Iterable[Camera],
    folder: PathLike,
    *,
    time: ArrayLike | None = None,
    fps: float | None = None,
    quality: Quality = "high",
    budget: Count | None = None,
    background: ArrayLike = (0, 0, 0),
    filter: Filter = "auto",
    supersample: int = 1,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> list[Path]:
    """Draws each camera on a worker, into `folder/00000.png` and so on. Returns those paths.

    Each worker opens the scene once, and closes it at the end. A frame is that of `Scene.render` with
    `repeatable=True`, so workers with the same device and driver write the same bytes in any order.

    Args:
        time, fps: Clips play from `time` at `fps` frames a second, by default from 0 at 30. Without `fps`,
            `time` is one moment for all cameras, or one for each.
        quality, budget, background, filter, supersample: As in `Scene.render`.
        overwrite: As in `Frame.save`.
        progress: As in `stipple.read`; called as each frame ends.
        options: Those of `Scene`. Give `memory` if workers share a GPU.
    """
    sources = list(map(anchored, paths_of(source)))
    inspect.signature(Scene).bind(*sources, **options)
    if not sources:
        raise ArgumentError("there is no source to draw")
    render_options = {
        "quality": quality,
        "budget": budget,
        "background": background,
        "filter": filter,
        "supersample": supersample,
    }
    shoot = _Shoot(uuid.uuid4().hex, sources, options, render_options)
    output = Path(os.fsdecode(anchored(path_of(folder))))
    cameras = list(cameras)
    times = _times_of(time, fps, len(cameras))
    tasks = {}
    for index, camera in enumerate(cameras):
        name = fields_of(camera)["name"]
        label = f"frame {index} ({name})" if name else f"frame {index}"
        tasks[label] = partial(_draw, shoot, camera, times[index], output / f"{index:05}.png", overwrite)

    try:
        paths = spread(client, tasks, "draw", progress)
    except BaseException:
        client.run(_close, shoot.token, wait=False, on_error="ignore")
        raise
    client.run(_close, shoot.token, on_error="ignore")
    if progress is not None:
        progress(1.0, "done")
    return paths
