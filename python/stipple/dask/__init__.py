"""Spreads the tiles of a site, or the frames of a camera path, over a Dask cluster.

The client and its workers must see files under the same paths. Tasks may be repeated, so the work survives
the loss of a worker, and its bytes do not depend on who did it.
"""

try:
    import distributed  # noqa: F401
except ImportError as error:
    raise ImportError("stipple.dask needs Dask's `distributed`, which the extra stipple[dask] has") from error

from ._frames import render_frames
from ._tiles import cook_tiles

__all__ = ["cook_tiles", "render_frames"]
