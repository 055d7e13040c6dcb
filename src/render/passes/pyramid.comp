#version 460
// Builds the depth pyramid, which starts out as zeros. Each thread takes one tile of the lowest mip.

#include "pyramid.glsl"

void main() {
    uvec2 size = tilesOf(0);
    uint index = groupIndex() * kThreads + threadIndex();
    uint eye = index / (size.x * size.y);
    if (eye >= frame.eyeCount)
        return;
    uvec2 tile = uvec2(index % size.x, index / size.x % size.y);
    float farthest = 0;
    for (uint i = 0; i < kPyramidTile * kPyramidTile; ++i)
        farthest =
            max(farthest, occluderAt(eye, tile * kPyramidTile + uvec2(i % kPyramidTile, i / kPyramidTile)));
    raisePyramid(frame.pyramid, eye, tile, size, floatBitsToUint(farthest));
}
