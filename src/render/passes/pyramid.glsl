// The farthest occluder in each tile of the screen, for tiles of every size from kPyramidTile up. It is made
// from the same frame's depth, so what it hides is hidden.

#ifndef STIPPLE_PYRAMID_GLSL
#define STIPPLE_PYRAMID_GLSL

#include "frame.glsl"

float occluderAt(uint eye, uvec2 pixel) {
    float depth = frame.occluders.at[pixelIndex(eye, min(pixel, frame.imageSize - 1))];
    return depth > 0 && depth < kEndless ? depth : kEndless;
}

// One level's tiles, and where they start in Frame::pyramid.
struct Storey {
    uvec2 size;
    uint first;
};

Storey groundStorey(uint eye) {
    return Storey((frame.imageSize + kPyramidTile - 1) / kPyramidTile, eye * frame.pyramidTiles);
}

Storey storeyAbove(Storey storey) {
    return Storey((storey.size + 1) / 2, storey.first + storey.size.x * storey.size.y);
}

uint tileIndex(Storey storey, uvec2 tile) {
    return storey.first + tile.y * storey.size.x + tile.x;
}

// Whether something at `depth` is behind the occluders in every pixel from `pixels.xy` to `pixels.zw`.
bool isOccluded(uint eye, uvec4 pixels, float depth) {
    Storey storey = groundStorey(eye);
    uvec4 tiles = pixels / kPyramidTile;
    for (; max(tiles.z - tiles.x, tiles.w - tiles.y) > 3; tiles /= 2)
        storey = storeyAbove(storey);
    uint farthest = 0;
    for (uint y = tiles.y; y <= tiles.w; ++y)
        for (uint x = tiles.x; x <= tiles.z; ++x)
            farthest = max(farthest, frame.pyramid.at[tileIndex(storey, uvec2(x, y))]);
    return depth > uintBitsToFloat(farthest);
}

#endif
