"""Cameras in gsplat's convention."""

import operator
from collections.abc import Iterable
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _job, _native
from ._arguments import CameraModel, PathLike, choice_of, doubles_of, path_of
from ._errors import ArgumentError, text_of
from ._http import Http


def _is_near(values: NDArray[np.float64], wanted: ArrayLike, tolerance: float) -> bool:
    """This is cheaper than `np.allclose`, and a batch checks every one of its cameras."""
    return bool(abs(values - np.asarray(wanted)).max(initial=0) <= tolerance)


class Camera:
    """A camera as gsplat and OpenCV have it: x right, y down and z forward.

    Its attributes may be changed, and are checked again at each use.

    Attributes:
        viewmat: (4, 4) float64, world to camera. It must be rigid. (3, 4) is taken too.
        K: (3, 3) float64 intrinsics, without skew. Pixel (i, j) is sampled at (i + 0.5, j + 0.5).
        width, height: In pixels.
        near_plane: A splat is drawn if its centre lies beyond this depth.
        camera_model: "pinhole"; "ortho", whose focal lengths are pixels per unit; or "equirect", a 360
            panorama, which ignores `K`.
        name: The `img_name` of a cameras.json.
    """

    def __init__(
        self,
        viewmat: ArrayLike,
        K: ArrayLike,
        width: int,
        height: int,
        *,
        near_plane: float = 0.01,
        camera_model: CameraModel = "pinhole",
        name: str = "",
    ) -> None:
        matrix = doubles_of("viewmat", viewmat, (4, 4), (3, 4))
        self.viewmat: NDArray[np.float64] = np.vstack([matrix[:3], [0, 0, 0, 1]])
        self.K = doubles_of("K", K, (3, 3))
        self.width = operator.index(width)
        self.height = operator.index(height)
        self.near_plane = float(near_plane)
        self.camera_model: CameraModel = camera_model
        self.name = name
        choice_of("camera_model", camera_model, CameraModel)
        # An inverse that was taken in float32 is a little off.
        if not _is_near(matrix[3:], (0, 0, 0, 1), 1e-4):
            raise ArgumentError(f"viewmat must end in the row 0, 0, 0, 1, not {matrix[3]}; is it transposed?")
        if not _is_near(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), 0.03):
            raise ArgumentError("viewmat must be a rotation and a translation, without a scale")
        if self.K[0, 1] or self.K[1, 0] or self.K[2].tolist() != [0, 0, 1]:
            raise ArgumentError(f"K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], not {self.K.tolist()}")

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        *,
        up: ArrayLike = (0, -1, 0),
        width: int = 1280,
        height: int = 720,
        fov: float = 40,
    ) -> Self:
        """Stands at `eye` and faces `target`. `fov` is vertical, in degrees. A trained PLY has -y up."""
        given = {"eye": eye, "target": target, "up": up}
        points = {name: doubles_of(name, point, (3,)).tolist() for name, point in given.items()}
        return cls._from_fields(_native.look_at({**points, "width": width, "height": height, "fov": fov}))

    @property
    def position(self) -> NDArray[np.float64]:
        """(3,), in the world. It is computed, so it is read-only."""
        position: NDArray[Any] = np.linalg.solve(self.viewmat[:3, :3], -self.viewmat[:3, 3])
        position.flags.writeable = False
        return position

    def __repr__(self) -> str:
        return f"<stipple.Camera: {self.width}x{self.height} at {(self.position.round(3) + 0).tolist()}>"

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        to_camera = np.linalg.inv(fields["rotation"])
        viewmat = np.column_stack([to_camera, -to_camera @ fields["position"]])
        intrinsics = [[fields["fx"], 0, fields["cx"]], [0, fields["fy"], fields["cy"]], [0, 0, 1]]
        return cls(
            viewmat,
            intrinsics,
            fields["width"],
            fields["height"],
            near_plane=fields["near_plane"],
            camera_model=get_args(CameraModel)[fields["projection"]],
            name=text_of(fields["name"]),
        )


def fields_of(camera: Camera) -> dict[str, Any]:
    if not isinstance(camera, Camera):
        raise TypeError(f"expected a stipple.Camera, not {type(camera).__name__}")
    checked = Camera(camera.viewmat, camera.K, camera.width, camera.height)
    (fx, _, cx), (_, fy, cy), _ = checked.K.tolist()
    rotation = np.linalg.inv(checked.viewmat[:3, :3])
    return {
        "width": checked.width,
        "height": checked.height,
        "fx": fx,
        "fy": fy,
        "cx": cx,
        "cy": cy,
        "position": (rotation @ -checked.viewmat[:3, 3]).tolist(),
        "rotation": rotation.tolist(),
        "near_plane": camera.near_plane,
        "projection": choice_of("camera_model", camera.camera_model, CameraModel),
        "name": camera.name,
    }


def read_cameras(path: PathLike, *, fps: float = 30, http: Http | None = None) -> list[Camera]:
    """Reads a cameras.json, a transforms.json or a COLMAP model. A camera path gives `fps` a second."""
    source = path_of(path)
    listed = _job.run(lambda mailbox: _native.read_cameras(source, fps, mailbox), http=http, sources=[source])
    return [Camera._from_fields(fields) for fields in listed]


def write_cameras(path: PathLike, cameras: Iterable[Camera], *, overwrite: bool = False) -> None:
    """Writes a cameras.json, which has no place for a near plane or a camera model.

    `overwrite` replaces even a file that is write-protected or holds something else.
    """
    listed, output = list(map(fields_of, cameras)), path_of(path)
    _job.run(lambda _: _native.write_cameras(listed, output, overwrite))
