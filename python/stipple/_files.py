"""Reading, writing, converting and cooking. None of it needs Vulkan.

A source is a path or an http(s) URL of a splat file, of the folder of a SOG, or of a scene file. A folder of
numbered files, or a pattern such as frame_%04d.ply, is a sequence.
"""

import math
import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, get_args

from numpy.typing import ArrayLike

from . import _job, _native
from ._arguments import (
    Count,
    Kind,
    Model,
    PathLike,
    Progress,
    Size,
    SpzFrame,
    array_of,
    choice_of,
    count_of,
    doubles_of,
    path_of,
    paths_of,
    size_of,
    start_of,
    transform_of,
    up_of,
)
from ._clips import Clip, clip_of
from ._errors import ArgumentError
from ._http import Http
from ._splats import Splats, columns_of, splats_of

Vector: TypeAlias = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class Info:
    """What a source holds.

    Attributes:
        format: Such as "ply", "spz", "streamed-sog" or "scene".
        splats: At the finest level.
        levels: The splats of each level, finest first.
        bounds: The least and the greatest corner of the box around the centres, in the world.
        up: The direction of the sky, if the file says.
        environment_splats: Those of its environment, such as a sky, which belong to no level.
        bytes: On disk.
        bulk: Like `bounds`, but without strays and a far background.
        estimated_up, is_up_sure, kind: As in `FirstView`.
        start: The position and the target of the first camera. A mesh file has none.
        clip: It is None unless the source changes with time. Counts and boxes are then of all its moments.
        crs, place: As in `Splats`.
    """

    format: str
    splats: int
    levels: tuple[int, ...]
    sh_degree: int
    model: Model
    bounds: tuple[Vector, Vector]
    up: Vector | None
    environment_splats: int
    bytes: int
    bulk: tuple[Vector, Vector]
    estimated_up: Vector | None
    is_up_sure: bool
    kind: Kind | None
    start: tuple[Vector, Vector] | None
    clip: Clip | None
    crs: str | None = None
    place: Vector | None = None

    @property
    def duration(self) -> float:
        """It is in seconds, and 0 for a still."""
        return 0 if self.clip is None else self.clip.duration


@dataclass(frozen=True, kw_only=True)
class ConvertReport:
    """What `convert` did. `path` and `splats_written` are those of the finest tier or level.

    `frames` is 0 unless a sequence was written. The counts are then those of all its frames.
    """

    path: Path
    splats_read: int
    splats_written: int
    frames: int = 0


@dataclass(frozen=True, kw_only=True)
class CookReport:
    """What `cook` did.

    Attributes:
        paths: A file for each tier, finest first.
        splats_written: In the finest.
        bounds: The corners of the box around its splats, out to one standard deviation.
    """

    paths: tuple[Path, ...]
    splats_read: int
    splats_written: int
    sh_degree: int
    bounds: tuple[Vector, Vector]


def _box_of(corners: list[list[float]]) -> tuple[Vector, Vector]:
    (x0, y0, z0), (x1, y1, z1) = corners
    return (x0, y0, z0), (x1, y1, z1)


def read_options(
    level: int, sh_degree: int | None, spz_frame: SpzFrame | None, environment: bool = True
) -> dict[str, Any]:
    return {
        "level": level,
        "sh_degree": sh_degree,
        "spz_frame": None if spz_frame is None else choice_of("spz_frame", spz_frame, SpzFrame),
        "reads_environment": environment,
    }


def time_options(time: float | None, source_fps: float, duration: float | None) -> dict[str, Any]:
    given = {"time": time, "source_fps": source_fps, "duration": duration}
    return {name: float(doubles_of(name, value, ())) for name, value in given.items() if value is not None}


def _crop_options(crop: ArrayLike | None) -> dict[str, Any]:
    if crop is None:
        return {}
    low, high = array_of("crop", crop, (2, 3)).astype(float).tolist()
    return {"crop_min": low, "crop_max": high}


def _place_options(place: ArrayLike | None) -> dict[str, Any]:
    if place is None:
        return {}
    given = doubles_of("place", place, (3,), (4,)).tolist()
    return {"place": given[:3], "heading": given[3] if len(given) == 4 else 0}


def _shapes_of(name: str, shapes: ArrayLike | None, shape: tuple[int, ...]) -> list[list[float]]:
    """Takes one shape or several, and gives the numbers of each in a row."""
    if shapes is None:
        return []
    rows: list[list[float]] = (
        array_of(name, shapes, shape, ("N", *shape)).astype(float).reshape(-1, math.prod(shape)).tolist()
    )
    return rows


@dataclass(frozen=True)
class _Site:
    """An output of `convert` that is a folder to publish in."""

    folder: PathLike
    page: dict[str, Any]

    def __fspath__(self) -> bytes:
        return path_of(self.folder)


def _decimate_options(decimate: Count | None) -> dict[str, Any]:
    if isinstance(decimate, str) and decimate.endswith("%"):
        try:
            return {"decimate_fraction": float(decimate[:-1]) / 100}
        except ValueError:
            raise ArgumentError(f"decimate must be a count or a percentage, not {decimate!r}") from None
    # 1.0 could mean all of them, or one.
    if not isinstance(decimate, str | numbers.Integral | None):
        raise TypeError(f"decimate must be a whole number, or text such as '250k' or '25%', not {decimate!r}")
    return {"decimate_count": count_of("decimate", decimate)}


def info(
    source: PathLike,
    *,
    verify: bool = False,
    time: float | None = None,
    source_fps: float = 30,
    duration: float | None = None,
    spz_frame: SpzFrame | None = None,
    threads: int | None = None,
    http: Http | None = None,
    progress: Progress | None = None,
) -> Info:
    """Describes a source of any size. `verify` reads every byte of every level, and every checksum."""
    path = path_of(source)
    options = {
        **read_options(0, None, spz_frame),
        **time_options(time, source_fps, duration),
        "verify": verify,
    }
    work = partial(_native.inspect, path, options)
    found = _job.run(work, progress=progress, threads=threads, http=http, sources=[path])
    view = found["first_view"]
    return Info(
        format=found["format"],
        splats=found["levels"][0],
        levels=tuple(found["levels"]),
        sh_degree=found["sh_degree"],
        model=get_args(Model)[found["model"]],
        bounds=_box_of(found["bounds"]),
        up=found["up"] and tuple(found["up"]),
        environment_splats=found["environment_splats"],
        bytes=found["bytes"],
        bulk=_box_of(found["bulk"]),
        estimated_up=view and tuple(view["up"]),
        is_up_sure=not view or view["is_up_sure"],
        kind=view and get_args(Kind)[view["kind"]],
        start=view and _box_of([view["camera"]["position"], view["target"]]),
        clip=clip_of(found["clip"]),
        crs=found["crs"].decode(errors="replace") or None,
        place=found["place"] and tuple(found["place"]),
    )


def read(
    source: PathLike,
    *,
    level: int = 0,
    sh_degree: int | None = None,
    environment: bool = True,
    time: float | None = None,
    source_fps: float = 30,
    duration: float | None = None,
    spz_frame: SpzFrame | None = None,
    crs: str | None = None,
    threads: int | None = None,
    http: Http | None = None,
    progress: Progress | None = None,
) -> Splats:
    """Reads a whole source of any format. Unusable splats are dropped with a warning.

    Args:
        level: Of a layered source; 0 is the finest.
        sh_degree: Higher bands are not read.
        environment: Whether that of a Streamed SOG, such as its sky, is read too.
        time: Reads only this moment of a clip, in seconds, as a still.
        source_fps: How many frames of a sequence make a second.
        duration: The length in seconds of a clip whose file has a clock from 0 to 1. By default it is 1, with
            a warning.
        spz_frame: The axes of an SPZ file that names none: "rub" as specified, which is the default, or a
            PLY's "rdf".
        crs: What the source's coordinates are, such as "EPSG:32633", in place of what it states.
        threads: The most to use; by default one for each core. No result depends on it.
        progress: Called on this thread with the fraction that is done and a word for the phase, and last
            with `(1.0, "done")`. An exception from it cancels the call, as Ctrl-C does.
    """
    path = path_of(source)
    options = {
        **read_options(level, sh_degree, spz_frame, environment),
        **time_options(time, source_fps, duration),
        "crs": crs,
    }
    work = partial(_native.read, path, options)
    return splats_of(_job.run(work, progress=progress, threads=threads, http=http, sources=[path]))


def write(
    path: PathLike,
    splats: Splats,
    *,
    spz_frame: SpzFrame | None = None,
    spz_version: int = 4,
    sog_version: int = 2,
    overwrite: bool = False,
    allow_loss: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes the format that `path` names. This is `convert`, which takes splats too and has more options."""
    if not isinstance(splats, Splats):
        raise TypeError(f"write takes a path and then stipple.Splats, not {type(splats).__name__}")
    convert(
        splats,
        path,
        spz_frame=spz_frame,
        spz_version=spz_version,
        sog_version=sog_version,
        overwrite=overwrite,
        allow_loss=allow_loss,
        threads=threads,
        progress=progress,
    )


def convert(
    source: PathLike | Iterable[PathLike] | Splats,
    output: PathLike,
    *,
    level: int = 0,
    sh_degree: int | None = None,
    time: float | None = None,
    source_fps: float = 30,
    duration: float | None = None,
    fps: float | None = None,
    translate: ArrayLike | None = None,
    rotate: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    crop: ArrayLike | None = None,
    crop_sphere: ArrayLike | None = None,
    cut_box: ArrayLike | None = None,
    cut_sphere: ArrayLike | None = None,
    min_opacity: float = 0,
    max_size: float | None = None,
    where: str | Iterable[str] = (),
    clean: bool = False,
    only_floaters: bool = False,
    up: str | ArrayLike | None = None,
    eye: ArrayLike | None = None,
    target: ArrayLike | None = None,
    upright: bool = False,
    crs: str | None = None,
    place: ArrayLike | None = None,
    to_crs: str | None = None,
    plain_tiles: bool = False,
    decimate: Count | None = None,
    lod_levels: int | None = None,
    effort: int = 2,
    spz_frame: SpzFrame | None = None,
    spz_version: int = 4,
    sog_version: int = 2,
    environment: PathLike | bool = True,
    allow_loss: bool = False,
    memory: Size | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    http: Http | None = None,
    progress: Progress | None = None,
) -> ConvertReport:
    """Merges sources of any size into `output`, which is replaced whole or not at all.

    Its name gives the format: .stipple, .ply, .compressed.ply, .spz, .sog, meta.json, lod-meta.json,
    tileset.json, .untoldgs, .splat or .glb. The options that are not listed here are those of `read`.

    A .stipple or a .ply holds a clip, and a name such as out_%04d.sog gets a file for each frame. Any other
    output needs `time` to choose a moment.

    Args:
        fps: The frames a second of a sequence that is written. By default it is the clip's own rate.
        scale: One factor or three. It applies first.
        rotate: Degrees about x, then y, then z.
        translate: It applies last.
        crop: The least and the greatest corner of the box that transformed centres must lie in.
        crop_sphere: They must lie in this too: x, y, z and a radius.
        cut_box, cut_sphere: One such shape or several, in which they must not lie.
        min_opacity: Fainter splats are dropped.
        max_size: Splats with a larger standard deviation are dropped.
        where: One condition or several that a splat must meet, such as "label != 3".
        clean: Drops floaters, haze and far islands. `only_floaters` writes those, and nothing else.
        up, eye, target: The direction of the sky and the start camera, in the sources' coordinates.
        upright: Turns the capture so that it stands upright in the output's format.
        place: Puts a local capture's zero there, upright: a latitude, a longitude, metres above the
            ellipsoid, and optionally a heading in degrees.
        to_crs: Reprojects into this system, or with "local" into metres around a place.
        plain_tiles: Writes a tileset's tiles as plain glTF, and not as SPZ.
        decimate: Merges down to a count, such as 250000 or "250k", or to a share, such as "25%".
        lod_levels: The levels of a Streamed SOG, or the tiers of a .untoldgs.
        effort: How hard to merge, from 0 to 2. Each step down is quicker and looks worse.
        spz_frame: Also the axes in which SPZ is written.
        spz_version: 4, or 3 for older viewers.
        sog_version: 2, or 3, which keeps opacity above 1 but which many viewers refuse.
        environment: A source, such as a sky, that takes the place of the sources' own; or False for none. A
            .stipple or a Streamed SOG keeps it apart, and any other format holds it as ordinary splats.
        allow_loss: Warns, instead of raising `LossError`, where the output would be visibly wrong.
        memory: Beyond this, work spills to the output's disk; by default half of what is free. No result
            depends on it.
        overwrite: Replaces even a capture, an input or a write-protected file, which otherwise raises
            `FileError`. An earlier output needs no such leave, nor does a source that `output` names again.
    """
    options = {
        **read_options(level, sh_degree, spz_frame, environment is not False),
        **time_options(time, source_fps, duration),
        "fps": fps,
        "environment": None if isinstance(environment, bool) else path_of(environment),
        "allow_loss": allow_loss,
        **transform_of(translate, rotate, scale),
        **_crop_options(crop),
        **_decimate_options(decimate),
        **start_of(eye, target),
        "crop_sphere": None if crop_sphere is None else doubles_of("crop_sphere", crop_sphere, (4,)).tolist(),
        "cut_boxes": _shapes_of("cut_box", cut_box, (2, 3)),
        "cut_spheres": _shapes_of("cut_sphere", cut_sphere, (4,)),
        "max_size": max_size,
        "where": [where] if isinstance(where, str) else list(where),
        "clean": clean,
        "only_floaters": only_floaters,
        "up": up_of(up),
        "upright": upright,
        "crs": crs,
        **_place_options(place),
        "to_crs": to_crs,
        "plain_tiles": plain_tiles,
        "min_opacity": min_opacity,
        "lod_levels": lod_levels,
        "effort": effort,
        "spz_version": spz_version,
        "sog_version": sog_version,
        "memory": size_of("memory", memory),
        "overwrite": overwrite,
    }
    if isinstance(output, _Site):
        paths = paths_of(source)  # type: ignore[arg-type]
        work = partial(_native.publish, paths, path_of(output), {**options, **output.page})
    elif isinstance(source, Splats):
        paths = []
        work = partial(_native.write, columns_of(source), path_of(output), options)
    else:
        paths = paths_of(source)
        work = partial(_native.convert, paths, path_of(output), options)
    read, written, path, frames = _job.run(work, progress=progress, threads=threads, http=http, sources=paths)
    return ConvertReport(
        path=Path(os.fsdecode(path)), splats_read=read, splats_written=written, frames=frames
    )


def publish(
    source: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    title: str = "",
    credit: str | Iterable[str] = (),
    background: ArrayLike = (0, 0, 0),
    device: str | int | None = None,
    **options: Any,
) -> ConvertReport:
    """Writes a static site that shows the sources in a browser. The report's path is that of its page.

    Args:
        title: By default it is the name of the first source.
        credit: One line of text or several, which the page shows.
        background: Red, green and blue, from 0 to 1.
        device: As in `Scene`. It draws the poster.
        options: They are those of `convert`.
    """
    page = {
        "title": title,
        "credits": [credit] if isinstance(credit, str) else list(credit),
        "background": doubles_of("background", background, (3,)).tolist(),
        "device": "" if device is None else str(device),
    }
    return convert(paths_of(source), _Site(folder, page), **options)


def cook(
    source: PathLike,
    output: PathLike,
    *,
    level: int = 0,
    sh_degree: int | None = None,
    time: float | None = None,
    source_fps: float = 30,
    duration: float | None = None,
    translate: ArrayLike | None = None,
    rotate: ArrayLike | None = None,
    scale: ArrayLike | None = None,
    crop: ArrayLike | None = None,
    min_opacity: float = 0.005,
    max_splats: Count | None = None,
    lod_levels: int = 1,
    effort: int = 2,
    chunk_splats: int = 1024,
    coarse_levels: int | None = None,
    antialiased: bool = False,
    environment: bool = True,
    allow_loss: bool = False,
    spz_frame: SpzFrame | None = None,
    memory: Size | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    http: Http | None = None,
    progress: Progress | None = None,
) -> CookReport:
    """Turns a source of any size into a .untoldgs, which can be paged and cut to a budget.

    The options that are not listed here are those of `convert`.

    Args:
        max_splats: If more remain, they are merged down to this many.
        lod_levels: How many files to write, each with half the splats of the last, or 0 for as many as it
            takes to reach one chunk. Several are named `<stem>_lod0.untoldgs` and so on.
        chunk_splats: The most in a chunk: a power of two from 2 to 16384.
        coarse_levels: Merged stand-ins for each chunk, from 0 to 2. By default 2 from 64 chunks on.
        antialiased: Labels the splats as trained so, if the source does not.
    """
    path = path_of(source)
    options = {
        **read_options(level, sh_degree, spz_frame, environment),
        **time_options(time, source_fps, duration),
        "allow_loss": allow_loss,
        **transform_of(translate, rotate, scale),
        **_crop_options(crop),
        "min_opacity": min_opacity,
        "max_splats": count_of("max_splats", max_splats),
        "tiers": lod_levels,
        "effort": effort,
        "chunk_splats": chunk_splats,
        "coarse_levels": coarse_levels,
        "antialiased": antialiased,
        "memory": size_of("memory", memory),
        "overwrite": overwrite,
    }
    work = partial(_native.cook, path, path_of(output), options)
    report = _job.run(work, progress=progress, threads=threads, http=http, sources=[path])
    return CookReport(
        paths=tuple(Path(os.fsdecode(tier)) for tier, _ in report["tiers"]),
        splats_read=report["splats_read"],
        splats_written=report["tiers"][0][1],
        sh_degree=report["sh_degree"],
        bounds=_box_of(report["bounds"]),
    )
