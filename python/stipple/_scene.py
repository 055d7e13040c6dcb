"""Drawing."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Literal, NoReturn, Self, TypedDict, TypeVar, Unpack, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _devices, _job, _native
from ._arguments import (
    Count,
    Filter,
    Kind,
    Output,
    PathLike,
    Progress,
    Quality,
    Size,
    SpzFrame,
    anchored,
    choice_of,
    count_of,
    doubles_of,
    path_of,
    size_of,
    start_of,
    up_of,
)
from ._camera import Camera, fields_of
from ._clips import Clip, Clock, clip_of, times_of
from ._errors import ArgumentError, DeviceError, LimitError
from ._files import Vector, read_options, time_options
from ._frames import OUTPUTS, Batch, CudaArray, Frame, arrays_of
from ._http import Http
from ._splats import Splats, columns_of

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class FirstView:
    """How a scene is shown to someone who has given no camera.

    Attributes:
        target: The camera looks at this point.
        up: The direction of the sky.
        is_up_sure: If not, the splats allow another up too.
        kind: "object", "site" or "interior".
    """

    camera: Camera
    target: Vector
    up: Vector
    is_up_sure: bool
    kind: Kind


class RenderOptions(TypedDict, total=False):
    """As the arguments of `Scene.render`."""

    quality: Quality
    budget: Count | None
    background: ArrayLike
    filter: Filter
    supersample: int
    repeatable: bool
    allow_loss: bool


def _options_of(
    outputs: Collection[Output],
    *,
    quality: Quality = "high",
    budget: Count | None = None,
    background: ArrayLike = (0, 0, 0),
    filter: Filter = "auto",
    supersample: int = 1,
    repeatable: bool = False,
    allow_loss: bool = False,
) -> dict[str, Any]:
    if not outputs:
        raise ArgumentError("`outputs` is empty")
    for output in outputs:
        choice_of("outputs", output, Output)
    if quality == "full" and budget is not None:
        raise ArgumentError('quality "full" has no budget')
    if repeatable and allow_loss:
        raise ArgumentError("a picture that lacks splats is not repeatable")
    return {
        "quality": choice_of("quality", quality, Quality),
        "budget": count_of("budget", budget),
        "background": np.append(doubles_of("background", background, (3,), (4,)), 1)[:4].tolist(),
        "filter": choice_of("filter", filter, Filter),
        "supersample": supersample,
        "repeatable": repeatable,
        "allow_loss": allow_loss,
        "image": "image" in outputs,
        "layer": "color" in outputs or "coverage" in outputs,
        "depth": "depth" in outputs,
    }


def _listed(outputs: Output | Iterable[Output]) -> list[Output]:
    return [outputs] if isinstance(outputs, str) else list(outputs)


def _clocks_of(clocks: Iterable[Clock | None] | None, count: int) -> list[dict[str, Any]]:
    listed = [None] * count if clocks is None else list(clocks)
    if not all(isinstance(clock, Clock | None) for clock in listed):
        raise TypeError(f"clocks must hold stipple.Clock or None, not {listed!r}")
    if len(listed) != count:
        raise ArgumentError(f"there are {count} sources, but {len(listed)} clocks")
    return [asdict(clock or Clock()) for clock in listed]


def _check_repeatable(still: dict[str, Any]) -> None:
    # Which splats give way depends on which came first.
    if still["denied_bytes"]:
        raise LimitError(
            f"a repeatable frame needs all that it chose, and {(still['denied_bytes'] >> 20) + 1} MiB "
            "found no room; raise the memory or lower the budget"
        )


class Scene:
    """Sources on a Vulkan device, drawn together under one memory ceiling.

    A .stipple, a large .untoldgs, a Streamed SOG and the streamed entities of a scene file are read as
    cameras need them, so they may be far larger than memory. Threads may share a scene, and take turns at it.
    Its memory is freed by `close`, at the end of a `with` block, or with its last reference.

    Args:
        sources: Paths, URLs or `Splats`, which are copied.
        memory: The ceiling on GPU memory, pictures apart. By default nine tenths of what a GPU has free.
        host_memory: For what is being fetched and decoded. By default 1G, or a quarter of what is free.
        device: Part of a name from `list_devices`, or a place in that list. By default the first.
        antialiased: Overrides whether the splats were trained so, which many files do not record.
        build_levels_above: A file without levels of detail that has more splats gets them, in the cache
            folder, so that a budget can cut it. One that would not fit in memory gets them in any case.
        clocks: There is one for each source, or None where its clips simply play. The clocks of a scene file
            run on the one that is given for it.
        level, sh_degree, spz_frame, source_fps, duration: As in `read`, for the sources that are files.
        threads, http, progress: As in `read`.
    """

    def __init__(
        self,
        *sources: PathLike | Splats,
        memory: Size | None = None,
        host_memory: Size | None = None,
        device: str | int | None = None,
        antialiased: bool | None = None,
        build_levels_above: Count | None = None,
        clocks: Iterable[Clock | None] | None = None,
        source_fps: float = 30,
        duration: float | None = None,
        level: int = 0,
        sh_degree: int | None = None,
        spz_frame: SpzFrame | None = None,
        threads: int | None = None,
        http: Http | None = None,
        progress: Progress | None = None,
    ) -> None:
        if not sources:
            raise TypeError("a scene needs at least one source")
        prepared = [
            columns_of(each) if isinstance(each, Splats) else anchored(path_of(each)) for each in sources
        ]
        timings = _clocks_of(clocks, len(sources))
        options = {
            **read_options(level, sh_degree, spz_frame),
            **time_options(None, source_fps, duration),
            "memory": size_of("memory", memory),
            "host_memory": size_of("host_memory", host_memory),
            "antialiased": antialiased,
            "build_levels_above": count_of("build_levels_above", build_levels_above),
        }
        self._process = os.getpid()
        self._wanted_device = "" if device is None else str(device)
        paths = [source for source in prepared if isinstance(source, bytes)]
        run = partial(self._run, threads=threads, http=http, sources=paths)
        self._stage, self._device = run(partial(_devices.open_stage, self._wanted_device, options))
        try:
            for index, source in enumerate(prepared):
                add = partial(self._add, source, timings[index])
                run(add, progress=_job.part_of(progress, index, len(prepared)))
            self._timeline = clip_of(run(self._stage.timeline))
        except BaseException:
            self.close()
            raise

    @property
    def device(self) -> str:
        """The name of the device that draws."""
        return self._device

    @property
    def timeline(self) -> Clip | None:
        """It lasts until every clip has played through, at their highest rate. A still scene has None."""
        return self._timeline

    def render(
        self,
        camera: Camera,
        *,
        time: float | None = None,
        quality: Quality = "high",
        budget: Count | None = None,
        background: ArrayLike = (0, 0, 0),
        filter: Filter = "auto",
        supersample: int = 1,
        repeatable: bool = False,
        allow_loss: bool = False,
        outputs: Output | Iterable[Output] = OUTPUTS,
    ) -> Frame:
        """Waits for the data that the camera needs, and draws it. Raises `LimitError` if splats find no room.

        Args:
            time: The moment to draw, in seconds. By default a scene that moves shows 0, with a warning.
            quality: "low", "medium", "high", or "full", which draws every splat at its finest level. The
                others draw cooked and streamed splats coarser where memory is short.
            budget: The most splats to draw. Only sources with levels of detail are cut to it.
            background: Red, green, blue and perhaps alpha, from 0 to 1.
            filter: "auto" stays right when splats are far or the picture is small. "trained" is gsplat's
                picture at every size.
            supersample: Takes this many samples along each side of a pixel, up to 16.
            repeatable: Makes a streamed scene's picture independent of the frames before it, or raises
                `LimitError` if it lacks the room. The budget is then shared by area on the screen, which
                looks worse when it is tight.
            allow_loss: Returns a picture that lacks splats, which found no room or could not be read, with a
                warning.
            outputs: The arrays that the frame is to have. Others are not downloaded.
        """
        wanted = _listed(outputs)
        options = _options_of(
            wanted,
            quality=quality,
            budget=budget,
            background=background,
            filter=filter,
            supersample=supersample,
            repeatable=repeatable,
            allow_loss=allow_loss,
        )
        stills, (_, *size) = self._draw([camera], time, options)
        (stats,) = stills["stats"]
        arrays = arrays_of(stills, tuple(size), wanted)
        return Frame._of(**arrays, drawn=stats["drawn"], gpu_bytes=stats["gpu_bytes"])

    @overload
    def render_batch(
        self,
        cameras: Iterable[Camera],
        *,
        time: ArrayLike | None = ...,
        outputs: Output | Iterable[Output] = ...,
        to: Literal["cpu"] = ...,
        **options: Unpack[RenderOptions],
    ) -> Batch[NDArray[Any]]: ...

    @overload
    def render_batch(
        self,
        cameras: Iterable[Camera],
        *,
        time: ArrayLike | None = ...,
        outputs: Output | Iterable[Output] = ...,
        to: Literal["cuda"],
        **options: Unpack[RenderOptions],
    ) -> Batch[CudaArray]: ...

    def render_batch(
        self,
        cameras: Iterable[Camera],
        *,
        time: ArrayLike | None = None,
        outputs: Output | Iterable[Output] = "color",
        to: Literal["cpu", "cuda"] = "cpu",
        **options: Unpack[RenderOptions],
    ) -> Batch[Any]:
        """Draws cameras of one size in one call, with the options of `render`.

        Args:
            time: It is one moment for all cameras, or one for each.
            outputs: As in `render`, but by default only the colour.
            to: "cpu" gives NumPy arrays. "cuda" leaves the pictures on the GPU, where each output may take
                4 GiB. It needs NVIDIA's driver, and cannot supersample.
        """
        wanted = _listed(outputs)
        is_for_cuda = choice_of("to", to, Literal["cpu", "cuda"]) == 1
        stills, size = self._draw(cameras, time, {**_options_of(wanted, **options), "cuda": is_for_cuda})
        drawn = tuple(stats["drawn"] for stats in stills["stats"])
        return Batch._of(**arrays_of(stills, size, wanted), drawn=drawn)

    def first_view(
        self, *, up: str | ArrayLike | None = None, width: int = 1280, height: int = 720, fov: float = 40
    ) -> FirstView:
        """Returns the start camera that the files have, or else one that is chosen from the splats."""
        view = self._run(
            partial(self._stage.first_view, {"up": up_of(up), "width": width, "height": height, "fov": fov})
        )
        return FirstView(
            camera=Camera._from_fields(view["camera"]),
            target=tuple(view["target"]),
            up=tuple(view["up"]),
            is_up_sure=view["is_up_sure"],
            kind=get_args(Kind)[view["kind"]],
        )

    def top_down(
        self,
        pixel_size: float,
        path: PathLike,
        *,
        time: float | None = None,
        depth: PathLike | None = None,
        up: str | ArrayLike | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
        **options: Unpack[RenderOptions],
    ) -> Camera:
        """Writes an orthophoto of any size, and returns its camera. It takes the options of `render`.

        Args:
            pixel_size: This is in the scene's units.
            path: It names a picture. A .tif is a GeoTIFF.
            depth: It names a .tif for the depth below the camera.
        """
        files = {
            "picture": path_of(path),
            "depth_path": None if depth is None else path_of(depth),
            "overwrite": overwrite,
        }
        chosen = {**_options_of(["image"], **options), **files, "up": up_of(up), "pixel_size": pixel_size}
        (chosen["time"],) = self._times_of(time, 1)
        return Camera._from_fields(self._run(partial(self._stage.top_down, chosen), progress=progress))

    def orbit(
        self,
        count: int = 1,
        *,
        up: str | ArrayLike | None = None,
        eye: ArrayLike | None = None,
        target: ArrayLike | None = None,
        width: int = 1280,
        height: int = 720,
        fov: float = 40,
    ) -> list[Camera]:
        """Upright cameras that frame the subject, evenly spaced over one turn.

        `fov` is vertical, in degrees. By default `up` is taken from the files or estimated from the splats.
        With `eye` and `target` they start at the one and circle the other. Indoors they turn on the spot.
        """
        options = {
            "count": count,
            "up": up_of(up),
            **start_of(eye, target),
            "width": width,
            "height": height,
            "fov": fov,
        }
        return [Camera._from_fields(fields) for fields in self._run(partial(self._stage.orbit, options))]

    def close(self) -> None:
        """Waits for a frame that another thread is drawing, and frees the memory. It may be called again."""
        if self._process == os.getpid():
            _job.run(lambda _: self._stage.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a scene cannot be copied or pickled; open its sources again")

    def _times_of(self, time: ArrayLike | None, count: int) -> list[float]:
        if time is None and self._timeline is not None:
            seconds = self._timeline.duration
            _job.warn(f"this is the moment at 0 s of a clip of {seconds:g} s; `time` chooses another")
        return times_of(0 if time is None else time, count)

    def _draw(
        self, cameras: Iterable[Camera], time: ArrayLike | None, options: dict[str, Any]
    ) -> tuple[dict[str, Any], tuple[int, ...]]:
        """Also returns the number of cameras, their height and their width."""
        fields = list(map(fields_of, cameras))
        sizes = {(each["height"], each["width"]) for each in fields}
        if len(sizes) != 1:
            raise ArgumentError("a batch needs at least one camera, and all of one size")
        times = self._times_of(time, len(fields))
        stills = self._run(partial(self._stage.draw, fields, {**options, "times": times}))
        if options["repeatable"]:
            for stats in stills["stats"]:
                _check_repeatable(stats)
        return stills, (len(fields), *sizes.pop())

    def _add(self, source: bytes | dict[str, Any], clock: dict[str, Any], mailbox: _native.Mailbox) -> None:
        if isinstance(source, bytes):
            self._stage.add_source(source, clock, mailbox)
        else:
            self._stage.add_splats(source, clock, mailbox)

    def _run(self, work: Callable[[_native.Mailbox], T], **options: Any) -> T:
        if self._process != os.getpid():
            raise DeviceError("a scene does not survive a fork; open it in the child, or spawn that instead")
        with _devices.forgetting_if_lost(self._wanted_device):
            return _job.run(work, **options)
