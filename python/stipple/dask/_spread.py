"""Runs tasks on a cluster, and brings their errors and warnings home under their names."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from distributed import Client, KilledWorker, as_completed, get_worker

from .. import _job
from .._arguments import Progress
from .._errors import Error

T = TypeVar("T")


def share_of_memory() -> int | None:
    """Left to itself, each cook would take half of what the whole machine has free."""
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    return limit // worker.state.nthreads // 2 if limit else None


def _perform(task: Callable[[], T]) -> tuple[T, list[str]]:
    with _job.collecting_warnings() as warnings:
        return task(), warnings


def _naming(label: str, error: Exception) -> Exception:
    if isinstance(error, KilledWorker):
        return Error(f"{label}: every worker that took it died, perhaps for lack of memory")
    if not isinstance(error, Error | OSError | TypeError):
        return Error(f"{label}: {error!r}")
    if isinstance(error, OSError) and error.errno is not None:
        return type(error)(error.errno, f"{label}: {error.strerror}")
    return type(error)(f"{label}: {error}")


def spread(
    client: Client, tasks: Mapping[str, Callable[[], T]], phase: str, progress: Progress | None
) -> list[T]:
    """`tasks` go by their labels. The first failure cancels those that have not begun."""
    futures = client.map(_perform, list(tasks.values()), key=f"stipple-{phase}", pure=False)
    labels = dict(zip(futures, tasks, strict=True))
    outcomes: dict[str, tuple[T, list[str]]] = {}
    try:
        for future in as_completed(futures):
            label = labels.pop(future)
            try:
                outcomes[label] = future.result()
            except Exception as error:
                raise _naming(label, error) from error
            # Or else it would be done again if its worker were lost.
            future.release()
            if progress is not None:
                progress(len(outcomes) / len(tasks), phase)
    finally:
        if labels:
            client.cancel(list(labels))

    warned: dict[str, list[str]] = {}
    for label in tasks:
        for warning in dict.fromkeys(outcomes[label][1]):
            warned.setdefault(warning, []).append(label)
    for warning, (first, *others) in warned.items():
        _job.warn(f"{first} and {len(others)} more: {warning}" if others else f"{first}: {warning}")
    return [outcomes[label][0] for label in tasks]
