"""What drawing returns."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from . import _job, _native
from ._arguments import Output, PathLike, array_of, path_of

OUTPUTS: tuple[Output, ...] = get_args(Output)

_DLPACK_CUDA = 2

Array = TypeVar("Array")
P = TypeVar("P", bound="_Pictures")


def _pixels_of(image: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], int, int]:
    height, width, _ = array_of("image", image, ("H", "W", 4)).shape
    return image.ravel(), width, height


class _Pictures:
    """Has only the outputs that were asked for."""

    @classmethod
    def _of(cls: type[P], **fields: Any) -> P:
        pictures = object.__new__(cls)
        pictures.__dict__.update(fields)
        return pictures

    # A type checker would take any name for an attribute if it saw this.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> None:
            raise AttributeError(f"{name} was not among the `outputs`" if name in OUTPUTS else name)

    def _size(self) -> tuple[int, ...]:
        name = next(name for name in OUTPUTS if name in self.__dict__)
        shape: tuple[int, ...] = self.__dict__[name].shape
        return shape[:-1] if name in {"color", "image"} else shape


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Frame(_Pictures):
    """A picture, top row first. Meshes show only in `image`.

    Attributes:
        color: (H, W, 3) float32: the splats over the background, as gsplat blends them. It may exceed 1.
        depth: (H, W) float32, along the camera's z: gsplat's expected depth, or 0 where nothing is.
        coverage: (H, W) float32 from 0 to 1: gsplat's alpha.
        image: (H, W, 4) uint8 RGBA, with straight alpha.
        drawn: The splats that touched the picture.
        gpu_bytes: What the scene holds under its ceiling.
    """

    color: NDArray[np.float32]
    depth: NDArray[np.float32]
    coverage: NDArray[np.float32]
    image: NDArray[np.uint8]
    drawn: int
    gpu_bytes: int

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes `image` as .png, .jpg, .webp or .tif, whole or not at all.

        `overwrite` replaces even a protected file.
        """
        pixels, output = _pixels_of(self.image), path_of(path)
        _job.run(lambda _: _native.write_image(*pixels, output, overwrite))

    def save_depth(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes `depth` as a .tif of 32-bit floats."""
        height, width = array_of("depth", self.depth, ("H", "W")).shape
        output = path_of(path)
        _job.run(lambda _: _native.write_depth(self.depth.ravel(), width, height, output, overwrite))

    def __repr__(self) -> str:
        height, width = self._size()
        return f"<stipple.Frame: {width}x{height}, {self.drawn} splats>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Batch(_Pictures, Generic[Array]):
    """The pictures of several cameras. Each is as in `Frame`, with one more axis in front for the camera."""

    color: Array
    depth: Array
    coverage: Array
    image: Array
    drawn: tuple[int, ...]

    def __repr__(self) -> str:
        count, height, width = self._size()
        return f"<stipple.Batch: {count} of {width}x{height}>"


def write_film(
    path: PathLike, frames: Iterable[Frame | NDArray[np.uint8]], *, fps: float = 30, overwrite: bool = False
) -> None:
    """Writes an .mp4 or a .webm through ffmpeg, whole or not at all. It holds one frame at a time.

    Args:
        frames: They may also be arrays like `Frame.image`. All have one size.
    """
    film = _native.Film(path_of(path), fps, overwrite)
    try:
        for frame in frames:
            film.add(*_pixels_of(frame.image if isinstance(frame, Frame) else frame))
        film.finish()
    finally:
        # A traceback would keep it, and with it the encoder.
        del film


@dataclass(frozen=True, eq=False)
class CudaArray:
    """Pictures on the GPU, which `torch.from_dlpack` and `cupy.from_dlpack` take without a copy.

    They are complete, so any stream may read them at once. They outlive their scene.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _block: _native.CudaBlock
    _offset: int
    _strides: tuple[int, ...]

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self._block.ordinal()

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in {None, self.__dlpack_device__()}:
            raise BufferError("these pictures can only be lent where they are")
        return self._block.dlpack(self._offset, self.dtype.kind == "f", list(self.shape), list(self._strides))


def _array_of(block: Any, dtype: type, size: tuple[int, ...], channels: int, part: slice | int) -> Any:
    """Returns some channels of a block of whole pixels. An index leaves no axis for them."""
    shape = (*size, channels)
    if not isinstance(block, _native.CudaBlock):
        return np.frombuffer(block, dtype).reshape(shape)[..., part]
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    item: np.dtype[Any] = np.dtype(dtype)
    if isinstance(part, int):
        return CudaArray(size, item, block, part * item.itemsize, strides[:-1])
    return CudaArray((*size, part.stop), item, block, 0, strides)


def arrays_of(stills: dict[str, Any], size: tuple[int, ...], outputs: Collection[Output]) -> dict[str, Any]:
    layouts: dict[Output, tuple[str, type, int, slice | int]] = {
        "color": ("layer", np.float32, 4, slice(3)),
        "coverage": ("layer", np.float32, 4, 3),
        "depth": ("depth", np.float32, 1, 0),
        "image": ("image", np.uint8, 4, slice(4)),
    }
    return {
        name: _array_of(stills[block], dtype, size, channels, part)
        for name, (block, dtype, channels, part) in layouts.items()
        if name in outputs
    }
