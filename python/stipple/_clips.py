"""Splats that change with time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import array_of, doubles_of
from ._errors import ArgumentError

# This is the layout of the library's Motion.
MOTION = np.dtype(
    [
        ("time", np.float64),
        ("start", np.float64),
        ("end", np.float64),
        ("fade", np.float32),
        ("velocity", np.float32, (3,)),
        ("acceleration", np.float32, (3,)),
        ("jerk", np.float32, (3,)),
        ("spin", np.float32, (4,)),
    ]
)

MotionsLike: TypeAlias = NDArray[np.void] | Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Clip:
    """A capture that changes with time. Its clock runs from 0 to `duration` seconds.

    Attributes:
        frame_rate: How many frames a second it was captured at.
        is_sequence: Whether it is made of whole frames, each of which stands still until the next.
    """

    duration: float
    frame_rate: float = 30
    is_sequence: bool = False

    def __post_init__(self) -> None:
        for name in ("duration", "frame_rate"):
            if doubles_of(name, getattr(self, name), ()) < 0:
                raise ArgumentError(f"{name} cannot be negative")

    def times(self, fps: float | None = None) -> NDArray[np.float64]:
        """Returns the start of each frame, at `fps` frames a second or else at the clip's own rate."""
        rate = rate_of(self.frame_rate if fps is None else fps)
        # Without the margin, rounding could add a frame to a sequence.
        return np.arange(max(math.ceil(self.duration * rate - 1e-6), 1), dtype=np.float64) / rate


@dataclass(frozen=True, kw_only=True)
class Clock:
    """Tells which moment of its clip a source shows: `offset + rate * time`.

    Attributes:
        rate: A negative one plays backwards.
        loop: Without it, the first moment stands before the clip begins, and the last after it ends.
    """

    offset: float = 0
    rate: float = 1
    loop: bool = False

    def __post_init__(self) -> None:
        for name in ("offset", "rate"):
            doubles_of(name, getattr(self, name), ())


def clip_of(fields: dict[str, Any] | None) -> Clip | None:
    return None if fields is None else Clip(**fields)


def rate_of(fps: float) -> float:
    if not doubles_of("fps", fps, ()) > 0:
        raise ArgumentError(f"fps must be above 0, not {fps}")
    return float(fps)


def times_of(time: ArrayLike, count: int) -> list[float]:
    """Takes one time for all of `count` cameras, or one for each."""
    return list(np.broadcast_to(doubles_of("time", time, (), (count,)), count))


def motions_of(given: MotionsLike | None, count: int) -> NDArray[np.void]:
    """Returns `count` records, in which the fields that are not given make a splat stand still for ever."""
    if isinstance(given, np.ndarray) and given.dtype == MOTION and given.shape == (count,):
        return np.require(given, requirements=["C_CONTIGUOUS", "ALIGNED"])
    fields: Mapping[str, ArrayLike]
    if isinstance(given, np.ndarray) and given.dtype.names:
        fields = {name: given[name] for name in given.dtype.names}
    elif given is None or isinstance(given, Mapping):
        fields = given or {}
    else:
        raise TypeError(f"motions must be a dict of arrays or a structured array, not {type(given).__name__}")

    motions = np.zeros(count, MOTION)
    motions["start"], motions["end"], motions["fade"] = -np.inf, np.inf, np.inf
    for name, values in fields.items():
        if name not in (MOTION.names or ()):
            raise ArgumentError(f"a motion has no {name!r}, but {', '.join(MOTION.names or ())}")
        motions[name] = array_of(name, values, (count, *MOTION[name].shape), MOTION[name].shape)
    return motions
