#version 460
// Builds the depth pyramid, which starts out as zeros. One thread a tile of the lowest storey.

#include "pyramid.glsl"

void main() {
    uvec2 size = groundStorey(0).size;
    uint index = groupIndex() * kThreads + threadIndex();
    uint eye = index / (size.x * size.y);
    if (eye >= frame.eyeCount)
        return;
    uvec2 tile = uvec2(index % size.x, index / size.x % size.y);
    float farthest = 0;
    for (uint i = 0; i < kPyramidTile * kPyramidTile; ++i)
        farthest =
            max(farthest, occluderAt(eye, tile * kPyramidTile + uvec2(i % kPyramidTile, i / kPyramidTile)));

    // Only a thread that raises a tile goes on upward: whoever set a greater value is doing so already.
    uint bits = floatBitsToUint(farthest);
    Storey storey = groundStorey(eye);
    while (atomicMax(frame.pyramid.at[tileIndex(storey, tile)], bits) < bits && storey.size != uvec2(1)) {
        storey = storeyAbove(storey);
        tile /= 2;
    }
}
