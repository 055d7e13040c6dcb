"""Owns the Vulkan devices, and sees that they are gone before the process ends.

Scenes share a device, which is kept because it has compiled its shaders.
"""

import atexit
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _job, _native
from ._errors import DeviceError, text_of

_lock = threading.Lock()
_devices: dict[str, _native.Device] = {}
_stages: weakref.WeakSet[_native.Stage] = weakref.WeakSet()


def list_devices() -> list[str]:
    """The names of the Vulkan devices that can draw splats, fastest kind first. Empty without a driver."""
    try:
        return [text_of(name) for name in _job.run(lambda _: _native.list_devices())]
    except DeviceError:
        return []


def open_stage(name: str, options: dict[str, Any], mailbox: _native.Mailbox) -> tuple[_native.Stage, str]:
    """Also returns the device's full name."""
    with _lock:
        device = _devices[name] = _devices.get(name) or _native.Device(name, mailbox)
        stage = _native.Stage(device, options, mailbox)
        _stages.add(stage)
        return stage, device.name()


@contextmanager
def forgetting_if_lost(name: str) -> Iterator[None]:
    """A device that has failed stays so. The next scene gets a new one."""
    try:
        yield
    except DeviceError:
        _devices.pop(name, None)
        raise


def _close_all() -> None:
    # Python may never free what is still referred to, and NVIDIA's driver crashes if it is freed any later.
    _job.stop_all()
    for stage in list(_stages):
        stage.close()
    _devices.clear()


def _abandon_all() -> None:
    # A forked child has none of their threads, so freeing them would wait for ever.
    global _lock
    _lock = threading.Lock()
    for inherited in (*_stages, *_devices.values()):
        _native.leak(inherited)
    _stages.clear()
    _devices.clear()


atexit.register(_close_all)
os.register_at_fork(after_in_child=_abandon_all)
