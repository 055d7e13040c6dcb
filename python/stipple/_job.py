"""Runs a slow call of the binding on a thread of its own, while the caller's thread watches it.

So progress, warnings and Ctrl-C all reach the caller's thread as they would from plain Python.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from . import _native
from ._arguments import Progress
from ._errors import Cancelled, StippleWarning, text_of
from ._http import Http, access_of

T = TypeVar("T")

_POLL_SECONDS = 0.05

_running: dict[_native.Mailbox, Future[Any]] = {}
_is_exiting = False
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)

os.register_at_fork(after_in_child=_running.clear)


def warn(message: str) -> None:
    """Blames the nearest line outside this package."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("stipple."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StippleWarning, stacklevel=level)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Unlike `warnings.catch_warnings`, this leaves other threads alone."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def part_of(progress: Progress | None, index: int, count: int) -> Progress | None:
    """For one of `count` calls in a row. Only the last says "done"."""

    def report(fraction: float, phase: str) -> None:
        if progress is not None and (phase != "done" or index == count - 1):
            progress((index + fraction) / count, phase)

    return report


def _stop(mailbox: _native.Mailbox, outcome: Future[Any]) -> None:
    mailbox.cancel()
    if not outcome.cancel():
        wait([outcome])


def stop_all() -> None:
    """For the interpreter's exit, which would abort the process if it ended a thread within the binding."""
    global _is_exiting
    _is_exiting = True
    for mailbox, outcome in _running.copy().items():
        _stop(mailbox, outcome)


def _start(perform: Callable[[], None]) -> None:
    """An interpreter that is shutting down starts no threads, but its exit handlers may still call."""
    if not _is_exiting:
        try:
            threading.Thread(target=perform, name="stipple", daemon=True).start()
        except RuntimeError:
            perform()
    elif threading.current_thread() is threading.main_thread():
        perform()
    else:
        raise Cancelled


def _watch(mailbox: _native.Mailbox, outcome: Future[T], progress: Progress | None) -> T:
    reported = None
    while True:
        wait([outcome], _POLL_SECONDS)
        is_done = outcome.done()
        for warning in mailbox.take_warnings():
            warn(text_of(warning))
        if is_done:
            return outcome.result()
        if progress is not None and (latest := mailbox.progress()) != reported:
            progress(*latest)
            reported = latest


def run(
    work: Callable[[_native.Mailbox], T],
    *,
    progress: Progress | None = None,
    threads: int | None = None,
    http: Http | None = None,
    sources: Iterable[bytes] = (),
) -> T:
    """Any exception on this thread cancels the work, and goes on once that has cleaned up."""
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be callable, not {progress!r}")
    mailbox = _native.Mailbox({"threads": threads, **access_of(http, sources)})
    outcome: Future[T] = Future()

    def perform() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work(mailbox))
            except BaseException as error:
                outcome.set_exception(error)

    try:
        _running[mailbox] = outcome
        _start(perform)
        result = _watch(mailbox, outcome, progress)
    except (Cancelled, CancelledError):
        if not _is_exiting:
            raise
        # This is a daemon thread, and that ends it without a word.
        raise SystemExit from None
    finally:
        _stop(mailbox, outcome)
        _running.pop(mailbox, None)
    if progress is not None:
        progress(1.0, "done")
    return result
