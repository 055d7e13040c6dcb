"""Reads, cooks and draws Gaussian-splat scenes of any size.

Arrays and cameras follow gsplat's conventions. `stipple.dask` spreads the work over a cluster.
"""

from . import _native
from ._camera import Camera, read_cameras, write_cameras
from ._clips import Clip, Clock
from ._devices import list_devices
from ._errors import (
    ArgumentError,
    CorruptError,
    DeviceError,
    DeviceLostError,
    Error,
    FileError,
    LimitError,
    LossError,
    StippleWarning,
    UnsupportedError,
)
from ._files import ConvertReport, CookReport, Info, convert, cook, info, publish, read, write
from ._frames import Batch, CudaArray, Frame, write_film
from ._http import Http
from ._scene import FirstView, Scene
from ._splats import Splats

__version__: str = _native.version

__all__ = [
    "ArgumentError",
    "Batch",
    "Camera",
    "Clip",
    "Clock",
    "ConvertReport",
    "CookReport",
    "CorruptError",
    "CudaArray",
    "DeviceError",
    "DeviceLostError",
    "Error",
    "FileError",
    "FirstView",
    "Frame",
    "Http",
    "Info",
    "LimitError",
    "LossError",
    "Scene",
    "Splats",
    "StippleWarning",
    "UnsupportedError",
    "convert",
    "cook",
    "info",
    "list_devices",
    "publish",
    "read",
    "read_cameras",
    "write",
    "write_cameras",
    "write_film",
]
