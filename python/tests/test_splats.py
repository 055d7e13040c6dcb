import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import globe, world_means

import stipple

NAMES = ("means", "quats", "scales", "opacities", "sh")


def arrays_of(splats):
    return {name: getattr(splats, name) for name in NAMES}


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), np.float32, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        unaligned,
        lambda array: array.astype(">f8"),
        lambda array: np.repeat(array[::-1], 2, axis=0)[::-2],
    ],
)
def test_any_layout_writes_the_same_file(layout):
    splats = globe(sh_degree=1)
    stipple.write("plain.ply", splats)
    for name, array in arrays_of(splats).items():
        setattr(splats, name, layout(array))
    stipple.write("other.ply", splats)
    assert Path("other.ply").read_bytes() == Path("plain.ply").read_bytes()


def test_small_types_and_a_column_of_opacities_are_taken():
    splats = stipple.Splats.from_colors(
        np.int8([[1, 2, 3]]), [[True, False, False, False]], np.float16([[0.5, 1, 2]]), [[1]], [[1, 0.5, 0]]
    )
    assert {array.dtype for array in arrays_of(splats).values()} == {np.dtype(np.float32)}
    assert splats.opacities.shape == (1,)
    assert_allclose(splats.sh, [[[np.sqrt(np.pi), 0, -np.sqrt(np.pi)]]], rtol=1e-6)
    assert_allclose(splats.colors, [[1, 0.5, 0]], atol=1e-6)


def test_float32_is_not_copied():
    arrays = arrays_of(globe())
    for name, array in arrays_of(stipple.Splats(**arrays)).items():
        assert np.shares_memory(array, arrays[name])


@pytest.mark.parametrize(
    ("name", "value", "error", "words"),
    [
        ("means", np.zeros((3, 5)), ValueError, r"means must have shape \(N, 3\), not \(3, 5\)"),
        ("quats", np.zeros((4, 4)), ValueError, r"quats must have shape \(5, 4\)"),
        ("sh", np.zeros((5, 3)), ValueError, r"sh must have shape \(5, K, 3\)"),
        ("sh", np.zeros((5, 15, 3)), ValueError, "1, 4, 9, 16 or 25"),
        ("scales", np.full((5, 3), -4), ValueError, "logarithms"),
        ("opacities", np.full(5, -2), ValueError, "logits"),
        ("opacities", np.zeros(5, complex), TypeError, "real numbers"),
        ("origin", (0, np.nan, 0), ValueError, "finite"),
        ("model", "2dgs", ValueError, "one of 'standard'"),
    ],
)
def test_a_bad_array_is_refused_at_once_and_at_use(name, value, error, words):
    splats = globe(5)
    with pytest.raises(error, match=words):
        stipple.Splats(**{**arrays_of(splats), name: value})
    setattr(splats, name, value)
    with pytest.raises(error, match=words):
        stipple.write("out.ply", splats)


@pytest.mark.parametrize("name", ["far.ply", "far.glb"])
@pytest.mark.filterwarnings("ignore:to keep their precision")
def test_georeferenced_means_keep_their_precision(name):
    far = np.array([500_000.25, 4_000_000.5, 30])
    means = far + globe().means
    stipple.write(name, stipple.Splats(**{**arrays_of(globe()), "means": means}))
    assert_allclose(world_means(stipple.read(name)), means, rtol=0, atol=1e-5)


def test_selection_and_pickling_keep_the_origin_and_the_model():
    splats = stipple.Splats(**arrays_of(globe()), origin=(1e6, 0, 0), model="antialiased")
    mask = splats.opacities > 0.7
    part = pickle.loads(pickle.dumps(splats[mask]))
    assert_array_equal(world_means(part), world_means(splats)[mask])
    assert_array_equal(part.sh, splats.sh[mask])
    assert (part.model, len(splats[3]), len(splats[:0])) == ("antialiased", 1, 0)
