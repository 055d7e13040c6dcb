"""Checks arguments, and puts them in the form that the binding takes."""

import numbers
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import ArgumentError

PathLike: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# Bytes, or text such as "512M" or "1.5G" in powers of 1024.
Size: TypeAlias = int | str

# A number, or text such as "250k" or "1.5M".
Count: TypeAlias = int | str

# Takes the fraction that is done, and a word for the phase.
Progress: TypeAlias = Callable[[float, str], object]

# Each is in the order of its enum in the library.
SpzFrame: TypeAlias = Literal["rub", "rdf"]
Model: TypeAlias = Literal["standard", "antialiased", "flat"]
Quality: TypeAlias = Literal["low", "medium", "high", "full"]
Filter: TypeAlias = Literal["auto", "trained"]
Output: TypeAlias = Literal["color", "depth", "coverage", "image"]
CameraModel: TypeAlias = Literal["pinhole", "ortho", "equirect"]
Kind: TypeAlias = Literal["object", "site", "interior"]

_SCALED = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]?)(i?b)?\s*", re.IGNORECASE)


def path_of(path: PathLike) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ArgumentError(f"{_native.shown(encoded)} holds a null byte")
    return encoded


def paths_of(paths: PathLike | Iterable[PathLike]) -> list[bytes]:
    return [path_of(each) for each in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)]


def is_url(source: bytes) -> bool:
    return source.lower().startswith((b"http://", b"https://"))


def anchored(source: bytes) -> bytes:
    """For a source that is opened later, or by another process, and so in another working folder."""
    return source if is_url(source) or os.path.isabs(source) else os.path.join(os.getcwdb(), source)


def _amount_of(name: str, value: int | str | None, base: int, example: str) -> int | None:
    if value is None:
        return None
    amount: Any = value
    if isinstance(value, str):
        found = _SCALED.fullmatch(value)
        amount = float(found[1]) * base ** " kmgt".index(found[2].lower() or " ") if found else 0
    elif not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number or text such as {example!r}, not {value!r}")
    if not 1 <= amount < 2**62:
        raise ArgumentError(f"{name} must be at least 1, or text such as {example!r}, not {value!r}")
    return round(amount)


def size_of(name: str, size: Size | None) -> int | None:
    return _amount_of(name, size, 1024, "2G")


def count_of(name: str, count: Count | None) -> int | None:
    return _amount_of(name, count, 1000, "250k")


def choice_of(name: str, value: str, literal: object) -> int:
    choices = get_args(literal)
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def array_of(name: str, values: ArrayLike, *shapes: tuple[int | str, ...]) -> NDArray[Any]:
    """Real numbers in one of the shapes, where a letter stands for any length."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    for shape in shapes:
        if array.ndim == len(shape) and all(
            isinstance(wanted, str) or wanted == given
            for wanted, given in zip(shape, array.shape, strict=True)
        ):
            return array
    wanted = " or ".join(str(shape).replace("'", "") for shape in shapes)
    raise ArgumentError(f"{name} must have shape {wanted}, not {array.shape}")


def doubles_of(name: str, values: ArrayLike, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
    """A copy, all finite."""
    array = array_of(name, values, *shapes).astype(np.float64)
    if not np.isfinite(array).all():
        raise ArgumentError(f"{name} must be finite, not {array.tolist()}")
    return array


def vector_of(name: str, values: ArrayLike | None) -> list[float] | None:
    return None if values is None else list(doubles_of(name, values, (3,)))


def up_of(up: str | ArrayLike | None) -> list[float] | None:
    """Takes an axis such as "-y" too."""
    if not isinstance(up, str):
        return vector_of("up", up)
    if not re.fullmatch("[+-]?[xyz]", up):
        raise ArgumentError(f"up must be three numbers or an axis such as '-y', not {up!r}")
    return [(-1.0 if up[0] == "-" else 1.0) if axis == up[-1] else 0.0 for axis in "xyz"]


def start_of(eye: ArrayLike | None, target: ArrayLike | None) -> dict[str, Any]:
    if (eye is None) != (target is None):
        raise ArgumentError("eye and target must be given together")
    return {"eye": vector_of("eye", eye), "target": vector_of("target", target)}


def transform_of(
    translate: ArrayLike | None, rotate: ArrayLike | None, scale: ArrayLike | None
) -> dict[str, Any]:
    return {
        "translate": vector_of("translate", translate),
        "rotate": vector_of("rotate", rotate),
        "scale": None if scale is None else list(np.ones(3) * doubles_of("scale", scale, (), (3,))),
    }
