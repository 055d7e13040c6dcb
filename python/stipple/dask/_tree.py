"""Cooks the parts of a site apart, and joins them under one root."""

import shutil
import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client

from .. import _job, _native
from .._arguments import Progress
from .._files import CookReport, convert, info
from ._spread import share_of_memory, spread


def _cook_part(source: bytes, folder: Path, options: dict[str, Any]) -> CookReport:
    # Each attempt has a name of its own, so a worker that was taken for lost spoils nothing.
    path = folder / f"{uuid.uuid4().hex}.stipple"
    report = convert(source, path, **{**options, "memory": options.get("memory") or share_of_memory()})
    part = info(path)
    return CookReport(
        paths=(path,),
        splats_read=report.splats_read,
        splats_written=report.splats_written,
        sh_degree=part.sh_degree,
        bounds=part.bounds,
    )


def cook_tree(
    client: Client,
    sources: list[bytes],
    output: Path,
    overwrite: bool,
    progress: Progress | None,
    options: dict[str, Any],
) -> list[CookReport]:
    # A sky that takes the place of the parts' own is added once.
    environment = options.get("environment", True)
    of_part = {**options, "environment": environment is True}
    of_join = {
        key: options[key] for key in options.keys() & {"environment", "effort", "threads", "allow_loss"}
    }

    folder = output.with_name(f".{output.name}.{uuid.uuid4().hex}")
    folder.mkdir(parents=True)
    try:
        tasks = {
            f"tile {index} ({_native.shown(source)})": partial(_cook_part, source, folder, of_part)
            for index, source in enumerate(sources)
        }
        reports = spread(client, tasks, "cook", _job.part_of(progress, 0, 2))
        parts = [report.paths[0] for report in reports]
        convert(parts, output, overwrite=overwrite, progress=_job.part_of(progress, 1, 2), **of_join)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return [replace(report, paths=(output,)) for report in reports]
