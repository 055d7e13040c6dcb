import json
import os
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import VALIDATION_MESSAGE, facing, globe, run_script

import stipple

OUTPUTS = ("color", "depth", "coverage", "image")


def write_row(count, step=3, **entity):
    """Copies of one cooked globe, each a file of its own, along x."""
    stipple.write("globe.ply", globe(8192, sh_degree=3))
    stipple.cook("globe.ply", "globe.untoldgs", chunk_splats=256, coarse_levels=2, effort=0)
    for index in range(count):
        os.link("globe.untoldgs", f"{index}.untoldgs")
    entities = [{"splat": f"{i}.untoldgs", "translation": [step * i, 0, 0], **entity} for i in range(count)]
    Path("row.scene.json").write_text(json.dumps({"entities": entities}))
    return "row.scene.json"


def test_the_validation_layer_is_heard():
    script = "import stipple, support; stipple.Scene(support.globe())"
    pedantic = "VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT"
    assert re.search(VALIDATION_MESSAGE, run_script(script, VK_LAYER_ENABLES=pedantic))


@pytest.mark.parametrize("camera_model", ["pinhole", "ortho"])
def test_one_gaussian_is_drawn_as_gsplat_defines_it(camera_model):
    mean, scales, opacity, color = np.array([1, 0.3, 2.5]), np.array([0.4, 0.1, 0.2]), 0.8, [0.9, 0.5, 0.1]
    c, s = np.cos(0.5), np.sin(0.5)
    about_z = np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])
    quat = [np.cos(0.25), 0, 0, np.sin(0.25)]
    viewmat = np.array([[c, 0, -s, 0.6], [0, 1, 0, -0.1], [s, 0, c, 1.5], [0, 0, 0, 1]])
    fx, fy, cx, cy = (50, 60, 20, 14) if camera_model == "pinhole" else (12, 14, 20, 14)
    camera = stipple.Camera(viewmat, [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], 48, 32, camera_model=camera_model)
    background = np.array([0, 0.2, 1])
    splats = stipple.Splats.from_colors([mean], [quat], [scales], [opacity], [color])
    frame = stipple.Scene(splats).render(camera, background=background)

    x, y, z, _ = viewmat @ [*mean, 1]
    if camera_model == "pinhole":
        centre = [fx * x / z + cx, fy * y / z + cy]
        jacobian = np.array([[fx / z, 0, -fx * x / z**2], [0, fy / z, -fy * y / z**2]])
    else:
        centre, jacobian = [fx * x + cx, fy * y + cy], np.array([[fx, 0, 0], [0, fy, 0]])
    axes = jacobian @ viewmat[:3, :3] @ about_z * scales
    offsets = np.dstack(np.meshgrid(np.arange(48), np.arange(32))) + 0.5 - centre
    power = (offsets @ np.linalg.inv(axes @ axes.T + 0.3 * np.eye(2)) * offsets).sum(2)
    alpha = opacity * np.exp(-power / 2)[..., None]
    assert_allclose(frame.coverage, alpha[..., 0], atol=0.006)
    assert_allclose(frame.color, alpha * color + (1 - alpha) * background, atol=0.006)
    assert_allclose(frame.depth, np.where(frame.coverage > 0, z, 0), rtol=1e-4)
    assert_allclose(frame.image / 255, np.dstack([frame.color, np.ones((32, 48))]), atol=0.003)
    assert frame.drawn == 1


def test_a_frame_outlives_its_scene_and_is_saved():
    with stipple.Scene(globe()) as scene:
        frame = scene.render(scene.orbit(width=48, height=32)[0], background=(0, 0, 0, 0))
    scene.close()
    with pytest.raises(ValueError, match="closed"):
        scene.render(facing())
    assert frame.image[16, 24, 3] > 200 and frame.image[0, 0, 3] == 0
    frame.save(Path("pictures/é.png"))
    assert struct.unpack(">2I2B", Path("pictures/é.png").read_bytes()[16:26]) == (48, 32, 8, 6)
    with pytest.raises(ValueError, match=r"end it in \.png"):
        frame.save("a.exr")


@pytest.mark.filterwarnings("ignore:to keep their precision")
def test_files_and_arrays_are_drawn_together_even_far_from_zero():
    far = np.array([500_000, 4_000_000, 0])
    near = stipple.Scene(globe(centre=(-1, 0, 0)), globe(centre=(1, 0, 0))).render(facing())
    stipple.write("left.ply", globe(centre=far - (1, 0, 0)))
    frame = stipple.Scene("left.ply", globe(centre=far + (1, 0, 0))).render(facing(far))
    assert frame.drawn == 1000
    assert_allclose(frame.color, near.color, atol=0.01)


def test_antialiasing_can_be_overridden():
    splats = globe()
    splats.scales /= 10
    plain, forced = (stipple.Scene(splats, antialiased=on).render(facing()) for on in (None, True))
    assert 0 < forced.coverage.sum() < plain.coverage.sum() / 2


def test_a_scene_larger_than_its_ceiling_is_drawn_whole_from_nearby():
    ceiling = 8 << 20
    scene = stipple.Scene(write_row(40, step=10), memory="8M")
    assert 40 * os.path.getsize("globe.untoldgs") > 2 * ceiling
    expected = stipple.Scene("globe.untoldgs").render(facing(offset=(0, 0, -3)), quality="full")
    for index in (0, 20, 39):
        frame = scene.render(facing((10 * index, 0, 0), (0, 0, -3)), quality="full")
        assert frame.gpu_bytes <= ceiling
        assert_allclose(frame.color, expected.color, atol=0.01)

    overview = facing((200, 0, 0), (0, 0, -400))
    with pytest.raises(MemoryError, match="would take about"):
        scene.render(overview, quality="full")
    assert 0 < scene.render(overview, budget="2k", filter="trained").drawn <= 2000


@pytest.mark.parametrize("streaming", [None, {"streamingRadius": 3.5, "unloadRadius": 20}])
def test_a_repeatable_frame_does_not_depend_on_those_before_it(streaming):
    source = write_row(8, **({"streaming": streaming} if streaming else {}))
    cameras = [facing((x, 0, 0), (-2, 0, -z)) for x, z in [(21, 1), (18, 3), (15, 2), (12, 3.5)]]

    def draw(cameras):
        with stipple.Scene(source, memory="4M") as scene:
            return [scene.render(camera, budget=3000, repeatable=True).color for camera in cameras]

    forward = draw(cameras)
    assert all(picture.any() for picture in forward)
    assert_array_equal(forward, draw(cameras[::-1])[::-1])


def test_a_twin_is_a_mesh_from_afar_and_splats_nearby():
    stipple.write("globe.ply", globe())
    np.float32([[1, -1, 0], [-1, -1, 0], [0, 1, 0]]).tofile("triangle.bin")
    corners = {"componentType": 5126, "count": 3, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0]}
    gltf = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "triangle.bin", "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [{"bufferView": 0, **corners}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    Path("triangle.gltf").write_text(json.dumps(gltf))
    twin = {"mesh": "triangle.gltf", "splat": "globe.ply", "swapDistance": 5}
    Path("twin.scene.json").write_text(json.dumps({"entities": [twin]}))
    scene = stipple.Scene("twin.scene.json")
    near, far = (scene.render(facing(offset=(0, 0, -distance))) for distance in (4.9, 5.1))
    assert near.coverage[16, 24] > 0.5
    assert far.image[16, 24, :3].any() and not far.coverage.any()


def test_streamed_files_are_found_after_a_change_of_folder():
    scene = stipple.Scene(write_row(1, streaming={}))
    os.chdir("/")
    assert scene.render(facing()).drawn > 0


def test_threads_may_share_a_scene_or_have_their_own():
    shared = stipple.Scene(globe())
    cameras = shared.orbit(6, width=48, height=32)
    expected = [shared.render(camera).color for camera in cameras]
    with ThreadPoolExecutor(4) as pool:
        together = pool.map(lambda camera: shared.render(camera).color, cameras)
        apart = pool.map(lambda camera: stipple.Scene(globe()).render(camera).color, cameras)
        assert_array_equal(list(together), expected)
        assert_array_equal(list(apart), expected)
    assert not np.array_equal(expected[0], expected[1])


def test_a_frame_that_lacks_splats_raises_unless_loss_is_allowed():
    scene = stipple.Scene(globe(40_000, sh_degree=0), memory="2M")
    with pytest.raises(stipple.LimitError, match="found no room"):
        scene.render(facing())
    with pytest.warns(stipple.StippleWarning, match="found no room"):
        assert scene.render(facing(), allow_loss=True).coverage.any()
    with pytest.raises(stipple.ArgumentError, match="not repeatable"):
        scene.render(facing(), allow_loss=True, repeatable=True)


@pytest.mark.skipif("STIPPLE_SIMULATION_FOLDER" not in os.environ, reason="needs the tests' Vulkan layer")
def test_a_lost_device_has_an_error_of_its_own_and_the_next_scene_draws():
    script = """
        import pathlib, stipple, support

        scene = stipple.Scene(support.globe())
        before = scene.render(support.facing()).color
        pathlib.Path("reset").write_text("1")
        try:
            scene.render(support.facing())
        except stipple.DeviceLostError as error:
            print(isinstance(error, stipple.DeviceError))
        print((stipple.Scene(support.globe()).render(support.facing()).color == before).all())
    """
    printed = run_script(
        script,
        VK_ADD_LAYER_PATH=os.environ["STIPPLE_SIMULATION_FOLDER"],
        VK_INSTANCE_LAYERS="VK_LAYER_STIPPLE_simulated_gpu",
        STIPPLE_SIMULATED_GPU="small",
        STIPPLE_SIMULATED_RESET="reset",
    )
    assert printed.split() == ["True", "True"]


def test_bad_requests_leave_the_scene_usable():
    with pytest.raises(stipple.DeviceError, match="no device matches"):
        stipple.Scene(globe(), device="no such thing")
    with pytest.raises(stipple.LimitError):
        stipple.Scene(globe(20_000), memory="100K")
    scene = stipple.Scene(globe())
    vast = facing()
    vast.width = 100_000
    for camera, options, error, words in [
        (vast, {}, ValueError, "each side"),
        (np.eye(4), {}, TypeError, "stipple.Camera"),
        (facing(), {"quality": "best"}, ValueError, "'full'"),
        (facing(), {"quality": "full", "budget": 9}, ValueError, "no budget"),
        (facing(), {"background": (255, 0, 0)}, ValueError, "background"),
    ]:
        with pytest.raises(error, match=words):
            scene.render(camera, **options)
    assert scene.render(facing()).drawn == 500
    assert scene.device == stipple.list_devices()[0]


def test_a_small_picture_is_filtered_unless_gsplats_is_asked_for():
    splats = globe(8192)
    scene = stipple.Scene(splats)
    (camera,) = scene.orbit(width=24, height=16)
    reference = scene.render(camera, supersample=8)
    assert reference.depth.shape == (16, 24)

    def error(**options):
        return np.abs(scene.render(camera, **options).coverage - reference.coverage).mean()

    assert error() < error(filter="trained") / 2
    with pytest.raises(stipple.ArgumentError, match="1 to 16"):
        scene.render(camera, supersample=0)
    with pytest.raises(stipple.ArgumentError, match="'auto', 'trained'"):
        scene.render(camera, filter="box")


def test_a_batch_is_its_frames_and_has_only_what_was_asked_for():
    scene = stipple.Scene(globe())
    # So many that the second view draws some.
    cameras = scene.orbit(9, width=40, height=24)
    frames = [scene.render(camera, background=(0, 0.5, 1)) for camera in cameras]
    batch = scene.render_batch(cameras, outputs=OUTPUTS, background=(0, 0.5, 1))
    for name in OUTPUTS:
        assert_array_equal(getattr(batch, name), [getattr(frame, name) for frame in frames])
    assert batch.drawn == tuple(frame.drawn for frame in frames)
    assert repr(batch) == "<stipple.Batch: 9 of 40x24>"

    depth_only = scene.render(cameras[1], outputs="depth")
    assert_array_equal(depth_only.depth, frames[1].depth)
    assert "40x24" in repr(depth_only)
    with pytest.raises(AttributeError, match="not among the `outputs`"):
        depth_only.save("a.png")
    with pytest.raises(ValueError, match="one size"):
        scene.render_batch([cameras[0], *scene.orbit(width=8, height=8)])
    with pytest.raises(ValueError, match="'color', 'depth'"):
        scene.render(cameras[0], outputs=["colour"])


def test_a_batch_for_cuda_says_why_it_cannot_be_had():
    scene = stipple.Scene(globe())
    if "NVIDIA" in scene.device:
        pytest.skip("this device has CUDA")
    cameras = scene.orbit(2, width=8, height=8)
    with pytest.raises(stipple.DeviceError, match="cannot be handed to CUDA"):
        scene.render_batch(cameras, to="cuda")
    assert scene.render_batch(cameras).color.shape == (2, 8, 8, 3)


def test_pytorch_takes_a_batch_on_the_gpu():
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    if not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    with stipple.Scene(globe()) as scene:
        cameras = scene.orbit(6, width=40, height=24)
        options = {"outputs": OUTPUTS, "background": (0, 0.5, 1)}
        wanted = scene.render_batch(cameras[:3], **options)
        scene.render_batch(cameras[3:], to="cuda", **options)
        batch = scene.render_batch(cameras[:3], to="cuda", **options)
        tensors = {name: torch.from_dlpack(getattr(batch, name)) for name in OUTPUTS}
        del batch
        scene.render_batch(cameras[3:], to="cuda", **options)
    for name, tensor in tensors.items():
        assert tensor.is_cuda
        assert_array_equal(tensor.cpu().numpy(), getattr(wanted, name))
