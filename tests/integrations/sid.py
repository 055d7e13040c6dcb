"""Runs programs from the packages of Debian unstable that .ci/sid.sh has unpacked, and ours beside them."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
PLAYBOT = ROOT / "../shared/data/captures/playbot-31k/playbot-31k.compressed.ply"
if "STIPPLE_SID" not in os.environ:
    pytest.skip("needs Godot and Monado", allow_module_level=True)
if not PLAYBOT.exists():
    pytest.skip("needs the test data in ../shared", allow_module_level=True)

SID = Path(os.environ["STIPPLE_SID"])
STIPPLE = ROOT / "build/bin/stipple"
PICTURES = ROOT / "build-platforms/pictures"
PICTURES.mkdir(parents=True, exist_ok=True)

# The layer's own messages all have one of these.
COMPLAINTS = "Validation Error", "Validation Warning", "VUID-", "SYNC-HAZARD"
VALIDATED = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
}


def command(program, *arguments):
    """Our own program finds here what the later Debian no longer has."""
    libraries = SID / "usr/lib/x86_64-linux-gnu"
    folders = ":".join(str(libraries / name) for name in (".", "..", "blas", "lapack", "pulseaudio"))
    return [
        libraries / "ld-linux-x86-64.so.2",
        "--library-path",
        folders,
        SID / "usr/bin" / program,
        *arguments,
    ]


def environment(home, **more):
    kept = {name: os.environ[name] for name in ("DISPLAY", "PATH", "XAUTHORITY")}
    return kept | {
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(home),
        "MESA_SHADER_CACHE_DIR": str(SID / "shaders"),
        "VK_DRIVER_FILES": str(SID / "usr/share/vulkan/icd.d/lvp_icd.json"),
        "VK_LAYER_PATH": str(SID / "usr/share/vulkan/explicit_layer.d"),
        "XR_RUNTIME_JSON": str(SID / "usr/share/openxr/1/openxr_monado.json"),
        **more,
    }


def stipple(*arguments):
    subprocess.run([STIPPLE, "-q", *map(str, arguments)], check=True)


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"), dtype=float)


def decibels(first, second):
    return 10 * np.log10(255**2 / max(np.mean((first - second) ** 2), 1e-6))


def screenshot(name):
    grab = ["-f", "x11grab", "-draw_mouse", "0", "-i", os.environ["DISPLAY"], "-frames:v", "1"]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *grab, PICTURES / name], check=True)
    return pixels(PICTURES / name)
