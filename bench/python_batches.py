#!/usr/bin/env python3
"""Times cameras on their way from Python to CUDA tensors, by the wall clock. Needs PyTorch."""

import argparse
import time
from pathlib import Path

import torch

import stipple


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("cameras", type=Path, help="they take turns")
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=25)
    arguments = parser.parse_args()
    listed = stipple.read_cameras(arguments.cameras)
    cameras = [listed[index % len(listed)] for index in range(arguments.frames)]
    with stipple.Scene(arguments.source) as scene:
        # The first round compiles the shaders, and allocates the memory that later batches reuse.
        for state in ("cold", "warm"):
            start = time.perf_counter()
            for first in range(0, len(cameras), arguments.batch):
                some = cameras[first : first + arguments.batch]
                batch = scene.render_batch(some, to="cuda", quality="full", filter="trained")
                colors = torch.from_dlpack(batch.color)
            seconds = time.perf_counter() - start
            each = 1000 * seconds / len(cameras)
            print(f"{scene.device}, {state}: {each:.3f} ms a frame; mean {colors.mean():.4f}")


if __name__ == "__main__":
    main()
