"""Splats in memory."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import Model, array_of, choice_of, doubles_of
from ._clips import MOTION, Clip, MotionsLike, clip_of, motions_of
from ._errors import ArgumentError

_SH_BAND_0 = 0.28209479177387814
_SH_COUNTS = (1, 4, 9, 16, 25)

# Beyond this a float32 no longer tells millimetres apart.
MILLIMETRE_REACH = 16384


def _floats(array: NDArray[Any]) -> NDArray[np.float32]:
    return np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])


def _far_centre(means: NDArray[Any]) -> NDArray[np.float64]:
    """Whole numbers amid the means, along the axes where float32 would lose what they hold. Elsewhere 0."""
    sample = means[:: len(means) // 1000 + 1]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if np.can_cast(means.dtype, np.float32) or len(sample) == 0:
        return np.zeros(3)
    centre = np.median(sample, axis=0).astype(np.float64).round()
    return np.where(abs(centre) >= MILLIMETRE_REACH, centre, 0.0)


class Splats:
    """Gaussians as `gsplat.rasterization` takes them, in the axes of a trained PLY.

    Arrays of any real type and layout are taken, and held as contiguous float32. Those that are so already
    are not copied. They may be changed or replaced, and are checked again at each use.

    Attributes:
        means: (N, 3), relative to `origin`. If float64 means lie far from zero, as georeferenced ones do,
            their offset moves into `origin`.
        quats: (N, 4) as w, x, y, z. They need not have unit length.
        scales: (N, 3) standard deviations, not their logarithms.
        opacities: (N,) from 0 to 1, not logits. Merged splats may exceed 1.
        sh: (N, K, 3) spherical harmonics with band 0 first. K is 1, 4, 9, 16 or 25.
        origin: (3,) float64.
        model: How they were trained: "standard", "antialiased" (Mip-Splatting) or "flat" (2DGS).
        filter_variance: Of the screen-space filter that they were trained with, in square pixels.
        training_pixel: The typical width of a pixel of the training pictures, in the units of `means`. If it
            is None, drawing estimates it.
        up: (3,) the direction of the sky, or None if it is not known.
        comments: Lines of free text, such as credits.
        crs: The coordinate system of `origin + means`, such as "EPSG:32633", or None.
        place: None, or a latitude, a longitude and a height above the ellipsoid. `origin + means` are then
            metres east, down and north of it, and `crs` is only the system that they came in.
        clip: It is None unless the splats change with time.
        motions: With a clip, (N,) records with the fields below, and otherwise None. It may be given as a
            dict of some of them, with one value for all splats or one for each. The rest mean standing still.

    A splat of a clip is there from `start` until just before `end`. At `d` seconds after its `time`, it has:

        mean + velocity * d + acceleration * d**2 + jerk * d**3
        quat + spin * d, normalised
        opacity * exp(-d**2 / (2 * fade**2))
    """

    def __init__(
        self,
        means: ArrayLike,
        quats: ArrayLike,
        scales: ArrayLike,
        opacities: ArrayLike,
        sh: ArrayLike,
        *,
        origin: ArrayLike = (0, 0, 0),
        model: Model = "standard",
        filter_variance: float = 0.3,
        training_pixel: float | None = None,
        up: ArrayLike | None = None,
        comments: Iterable[str] = (),
        crs: str | None = None,
        place: ArrayLike | None = None,
        clip: Clip | None = None,
        motions: MotionsLike | None = None,
    ) -> None:
        means = array_of("means", means, ("N", 3))
        count = len(means)
        shift = _far_centre(means)
        self.origin = doubles_of("origin", origin, (3,)) + shift
        self.means = _floats(means - shift if shift.any() else means)
        self.quats = _floats(array_of("quats", quats, (count, 4)))
        self.scales = _floats(array_of("scales", scales, (count, 3)))
        self.opacities = _floats(array_of("opacities", opacities, (count,), (count, 1)).reshape(count))
        self.sh = _floats(array_of("sh", sh, (count, "K", 3)))
        self.model: Model = model
        choice_of("model", model, Model)
        self.filter_variance = filter_variance
        self.training_pixel = training_pixel
        self.up = None if up is None else doubles_of("up", up, (3,))
        self.comments = [comments] if isinstance(comments, str) else list(comments)
        self.crs = crs
        self.place = None if place is None else doubles_of("place", place, (3,))
        if not isinstance(clip, Clip | None):
            raise TypeError(f"clip must be a stipple.Clip, not {type(clip).__name__}")
        if clip is None and motions is not None:
            raise ArgumentError("motions need a clip, such as clip=stipple.Clip(duration=2)")
        self.clip = clip
        self.motions = None if clip is None else motions_of(motions, count)
        if self.sh.shape[1] not in _SH_COUNTS:
            raise ArgumentError(f"sh must have 1, 4, 9, 16 or 25 coefficients, not {self.sh.shape[1]}")
        if (self.scales < 0).any():
            raise ArgumentError("scales cannot be negative; if they are logarithms, pass their exponential")
        if (self.opacities < 0).any():
            raise ArgumentError("opacities cannot be negative; if they are logits, pass their sigmoid")

    @classmethod
    def from_colors(
        cls,
        means: ArrayLike,
        quats: ArrayLike,
        scales: ArrayLike,
        opacities: ArrayLike,
        colors: ArrayLike,
        *,
        origin: ArrayLike = (0, 0, 0),
        model: Model = "standard",
        clip: Clip | None = None,
        motions: MotionsLike | None = None,
    ) -> Self:
        """Splats of plain colours: (N, 3) red, green and blue from 0 to 1."""
        count = len(array_of("means", means, ("N", 3)))
        given = array_of("colors", colors, (count, 3))
        if given.dtype.kind in "iu" and (given > 1).any():
            raise ArgumentError("colors run from 0 to 1; divide by 255 if these are bytes")
        band_0 = (_floats(given) - 0.5) / _SH_BAND_0
        return cls(
            means,
            quats,
            scales,
            opacities,
            band_0[:, None],
            origin=origin,
            model=model,
            clip=clip,
            motions=motions,
        )

    @property
    def colors(self) -> NDArray[np.float32]:
        """(N, 3): what band 0 alone shows. It is computed, so it is read-only."""
        colors = _floats(0.5 + _SH_BAND_0 * self.sh[:, 0])
        colors.flags.writeable = False
        return colors

    @property
    def sh_degree(self) -> int:
        return math.isqrt(self.sh.shape[1]) - 1

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, which: slice | ArrayLike) -> Self:
        """Those that a slice, a mask or indices select."""
        rows: Any = which if isinstance(which, slice) else np.atleast_1d(which)
        arrays = (self.means, self.quats, self.scales, self.opacities, self.sh)
        motions = None if self.motions is None else motions_of(self.motions, len(self))[rows]
        return type(self)(*(array[rows] for array in arrays), **_capture_of(self), motions=motions)

    def __repr__(self) -> str:
        length = "" if self.clip is None else f", in a clip of {self.clip.duration:g} s"
        return f"<stipple.Splats: {len(self)} of SH degree {self.sh_degree}{length}>"


def _capture_of(splats: Splats) -> dict[str, Any]:
    names = ("origin", "model", "filter_variance", "training_pixel", "up", "comments", "crs", "place", "clip")
    return {name: getattr(splats, name) for name in names}


def columns_of(splats: Splats) -> dict[str, Any]:
    if not isinstance(splats, Splats):
        raise TypeError(f"expected stipple.Splats, not {type(splats).__name__}")
    arrays = {name: getattr(splats, name) for name in ("means", "quats", "scales", "opacities", "sh")}
    checked = Splats(**arrays, **_capture_of(splats), motions=splats.motions)
    return {
        **{name: getattr(checked, name).reshape(-1) for name in arrays},
        "sh_degree": checked.sh_degree,
        "origin": list(checked.origin),
        "model": choice_of("model", checked.model, Model),
        "filter_variance": checked.filter_variance,
        "training_pixel": checked.training_pixel,
        "up": None if checked.up is None else list(checked.up),
        "comments": [line.encode(errors="surrogateescape") for line in checked.comments],
        "crs": checked.crs,
        "place": None if checked.place is None else list(checked.place),
        "clip": None if checked.clip is None else asdict(checked.clip),
        "motions": None if checked.motions is None else checked.motions.view(np.uint8),
    }


def splats_of(columns: dict[str, Any]) -> Splats:
    def array(name: str, *shape: int) -> NDArray[np.float32]:
        return np.frombuffer(columns[name], np.float32).reshape(-1, *shape)

    return Splats(
        array("means", 3),
        array("quats", 4),
        array("scales", 3),
        array("opacities"),
        array("sh", _SH_COUNTS[columns["sh_degree"]], 3),
        origin=columns["origin"],
        model=get_args(Model)[columns["model"]],
        filter_variance=columns["filter_variance"],
        training_pixel=columns["training_pixel"],
        up=columns["up"],
        comments=[line.decode(errors="surrogateescape") for line in columns["comments"]],
        crs=columns["crs"].decode(errors="replace") or None,
        place=columns["place"],
        clip=clip_of(columns["clip"]),
        motions=None if columns["clip"] is None else np.frombuffer(columns["motions"], MOTION),
    )
