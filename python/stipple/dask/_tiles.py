"""Cooks a site's tiles into one .stipple, or into files that a scene file lists."""

import hashlib
import inspect
import math
import os
import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray

from .. import _job, _native
from .._arguments import PathLike, Progress, anchored, array_of, path_of, paths_of, transform_of
from .._errors import ArgumentError
from .._files import CookReport, convert, cook, info
from .._http import header_servers_of
from .._splats import MILLIMETRE_REACH
from ._spread import share_of_memory, spread
from ._tree import cook_tree

_RADIUS_IN_DIAGONALS = 3
_UNLOAD_FACTOR = 1.5

# In pixels, of the pictures that tiers are planned for: 1080 rows and about 42 degrees.
_FOCAL_LENGTH = 1400

# A finished tile, or one whose worker was lost before it had its name.
_OWN_FILE = re.compile(r"(?P<tile>\d{5,}-(?P<digest>[0-9a-f]{16})|\.[0-9a-f]{32})(_lod\d+)?\.untoldgs")


@dataclass(frozen=True)
class _Cooked:
    report: CookReport

    # Where the file's zero lies in the world.
    origin: NDArray[np.float64]


def _origin_of(source: bytes, options: dict[str, Any]) -> NDArray[np.float64]:
    """A .untoldgs holds float32 and no origin, so a tile that lies far from zero is cooked near it."""
    of_reading = options.keys() & {"spz_frame", "time", "source_fps", "duration", "threads", "http"}
    bounds = info(source, **{key: options[key] for key in of_reading}).bounds
    transform = transform_of(options.get("translate"), options.get("rotate"), options.get("scale"))
    # The box's nearest point to zero, since a stray splat could put its middle anywhere.
    nearest = np.clip(np.zeros(3), *_native.transform_bounds(*bounds, transform)).round()
    return np.where(np.isfinite(nearest) & (abs(nearest) >= MILLIMETRE_REACH), nearest, 0.0)


def _digest_of(tiers: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in tiers:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _remove_stale_tiles(folder: Path, in_use: Iterable[Path]) -> None:
    """Removes only tiles that are as they were cooked. A linked folder may hold another site's."""
    if folder.is_symlink():
        return
    kept = set(map(os.path.realpath, in_use))
    tiles: dict[tuple[str, str | None], list[Path]] = {}
    for path in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
        if (found := _OWN_FILE.fullmatch(path.name)) and path.is_file():
            tiles.setdefault((found["tile"], found["digest"]), []).append(path)
    for (_, digest), tiers in tiles.items():
        if any(os.path.realpath(path) in kept or not path.stat().st_mode & 0o222 for path in tiers):
            continue
        if digest is None or digest == _digest_of(tiers):
            for path in tiers:
                path.unlink(missing_ok=True)


def _cook_tile(index: int, source: bytes, folder: Path, options: dict[str, Any]) -> _Cooked:
    origin = _origin_of(source, options)
    options = {**options, "memory": options.get("memory") or share_of_memory()}
    if origin.any():
        options["translate"] = (0 if options.get("translate") is None else options["translate"]) - origin
        if options.get("crop") is not None:
            options["crop"] = array_of("crop", options["crop"], (2, 3)) - origin

    # Under a name that goes by its bytes, a tile can neither spoil the last scene file nor differ from a twin
    # that another attempt wrote.
    unnamed = f".{uuid.uuid4().hex}"
    report = cook(source, folder / f"{unnamed}.untoldgs", **options)
    name = f"{index:05}-{_digest_of(report.paths)}"
    named = tuple(path.replace(folder / path.name.replace(unnamed, name)) for path in report.paths)
    return _Cooked(replace(report, paths=named), origin)


def _tier_distances(report: CookReport) -> list[float]:
    """Each tier is left where its splats, spread over the box's largest side, would lie a pixel apart."""
    if len(report.paths) == 1:
        return []
    low, high = np.array(report.bounds)
    _, width, length = sorted(high - low)
    spacings = np.sqrt(width * length / report.splats_written * 2.0 ** np.arange(len(report.paths) - 1))
    return [*(length / 2 + _FOCAL_LENGTH * spacings), math.inf]


def _entity_of(tile: _Cooked) -> dict[str, Any]:
    """A box is centred on its entity, so the entity stands amid the tile and aligns the splats back."""
    low, high = np.array(tile.report.bounds)
    middle = (low + high) / 2
    return {
        "splat": path_of(tile.report.paths[0]),
        "translation": list(tile.origin + middle),
        "alignment": list(0 - middle),
        "half_extent": list((high - low) / 2),
        "max_distances": _tier_distances(tile.report),
    }


def cook_tiles(
    client: Client,
    tiles: Iterable[PathLike],
    output: PathLike,
    *,
    streaming_radius: float | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> list[CookReport]:
    """Cooks each tile on a worker, and joins them as one .stipple or lists them in a scene file.

    A .stipple has one root over all the tiles, and is replaced whole or not at all. Its options are those of
    `stipple.convert`. Until it is joined, the cooked tiles take as much disk again beside it.

    For `NAME.scene.json` the tiles go into the folder `NAME.tiles`. The scene file is replaced last, so after
    a failure the earlier site is still whole. Then the tiles that it no longer lists are removed.

    Args:
        tiles: Sources that share one frame of reference. Georeferenced ones keep their precision.
        output: It must end in .stipple, or in .scene.json for tiles that Untold Engine reads too.
        streaming_radius: For a scene file. A tile is loaded when a camera is this near to its box, and
            unloaded beyond 1.5 times that. By default three diagonals of the median tile, or no limit if
            tiles have tiers.
        overwrite: Replaces `output` even if it is write-protected or of another kind.
        progress: As in `stipple.read`; called as each tile ends.
        options: Those of `stipple.cook`. By default `memory` is half a worker thread's. With `lod_levels=0`
            each tile gets all its tiers and their distances, so that the whole site can be seen at once.

    Returns:
        A report for each tile. For a scene file, its bounds are in the cooked file's frame.
    """
    sources = list(map(anchored, paths_of(tiles)))
    scene_file = Path(os.fsdecode(anchored(path_of(output))))
    stem, found = re.subn(r"\.scene\.json$", "", scene_file.name)
    is_tree = scene_file.suffix.lower() == ".stipple"
    inspect.signature(convert if is_tree else cook).bind(sources, output, **options)
    if not found and not is_tree:
        raise ArgumentError(f"{scene_file}: the output must end in .stipple or .scene.json")
    if is_tree and streaming_radius is not None:
        raise ArgumentError("a .stipple has no streaming_radius, since its far parts are drawn coarsely")
    if not sources:
        raise ArgumentError("there are no tiles to cook")
    if streaming_radius is not None and not 0 < streaming_radius < math.inf:
        raise ArgumentError(f"streaming_radius must be finite and above 0, not {streaming_radius}")
    if options.get("http") is not None:
        # Each tile is a call of its own, which would send the headers to whichever server the tile is on.
        header_servers_of(options["http"], sources)
    if is_tree:
        return cook_tree(client, sources, scene_file, overwrite, progress, options)

    folder = scene_file.with_name(f"{stem}.tiles")
    folder.mkdir(parents=True, exist_ok=True)
    tasks = {
        f"tile {index} ({_native.shown(source)})": partial(_cook_tile, index, source, folder, options)
        for index, source in enumerate(sources)
    }
    cooked = spread(client, tasks, "cook", progress)

    diagonal = np.median([math.dist(*tile.report.bounds) for tile in cooked])
    radius = float(streaming_radius or _RADIUS_IN_DIAGONALS * diagonal)
    radii = {"load_radius": radius, "unload_radius": _UNLOAD_FACTOR * radius}
    if streaming_radius is None and options.get("lod_levels", 1) != 1:
        radii = {}
    entities = [
        {"name": os.path.basename(_native.shown(source)), **_entity_of(tile), **radii}
        for source, tile in zip(sources, cooked, strict=True)
    ]
    _job.run(lambda _: _native.write_tiled_scene(entities, path_of(scene_file), overwrite))

    inputs = [Path(os.fsdecode(source)) for source in sources]
    _remove_stale_tiles(folder, [*inputs, *(path for tile in cooked for path in tile.report.paths)])
    if progress is not None:
        progress(1.0, "done")
    return [tile.report for tile in cooked]
