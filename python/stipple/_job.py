"""Runs a slow call of the binding on a thread of its own, while the caller's thread watches it.

So progress, warnings and Ctrl-C all reach the caller's thread as they would from plain Python.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from . import _native
from ._arguments import Progress
from ._errors import Cancelled, StippleWarning, text_of
from ._http import Http, access_of

T = TypeVar("T")

_POLL_SECONDS = 0.05

_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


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


class _Call(Generic[T]):
    """Not a Future, since Ctrl-C at the wrong moment can leave one of those locked for good."""

    result: T

    def __init__(self, work: Callable[[_native.Mailbox], T], mailbox: _native.Mailbox) -> None:
        self.mailbox = mailbox
        self.error: BaseException | None = None
        self.is_done = False
        self._work = work
        self._claims: list[str] = []
        self._wake = threading.Lock()
        self._wake.acquire()

    def _is_first(self, claim: str) -> bool:
        self._claims.append(claim)
        return self._claims[0] == claim

    def perform(self) -> None:
        if self._is_first("perform"):
            try:
                self.result = self._work(self.mailbox)
            except BaseException as error:
                self.error = error
            self.is_done = True
            self._wake.release()

    def wait_a_moment(self) -> bool:
        """Returns whether it is done."""
        if not self.is_done:
            self._wake.acquire(timeout=_POLL_SECONDS)
        return self.is_done

    def stop(self) -> None:
        self.mailbox.cancel()
        if self._is_first("stop"):
            self.error, self.is_done = Cancelled(), True
        while not self.wait_a_moment():
            pass


_running: set[_Call[Any]] = set()
_is_exiting = False

os.register_at_fork(after_in_child=_running.clear)


def stop_all() -> None:
    """For the interpreter's exit, which would abort the process if it ended a thread within the binding."""
    global _is_exiting
    _is_exiting = True
    for call in _running.copy():
        call.stop()


def _start(call: _Call[Any]) -> None:
    """An interpreter that is shutting down starts no threads, but its exit handlers may still call."""
    if not _is_exiting:
        try:
            threading.Thread(target=call.perform, name="stipple", daemon=True).start()
        except RuntimeError:
            call.perform()
    elif threading.current_thread() is threading.main_thread():
        call.perform()
    else:
        call.stop()


def _watch(call: _Call[T], progress: Progress | None) -> T:
    reported = None
    while True:
        is_done = call.wait_a_moment()
        for warning in call.mailbox.take_warnings():
            warn(text_of(warning))
        if is_done:
            break
        if progress is not None and (latest := call.mailbox.progress()) != reported:
            progress(*latest)
            reported = latest
    if isinstance(call.error, Cancelled) and _is_exiting:
        # This is a daemon thread, and that ends it without a word.
        raise SystemExit
    if call.error is not None:
        raise call.error
    return call.result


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
    call = _Call(work, _native.Mailbox({"threads": threads, **access_of(http, sources)}))
    try:
        _running.add(call)
        _start(call)
        result = _watch(call, progress)
    finally:
        call.stop()
        _running.discard(call)
        # Its traceback refers to the call, and that cycle would keep a scene's memory.
        call.error = None
    if progress is not None:
        progress(1.0, "done")
    return result
