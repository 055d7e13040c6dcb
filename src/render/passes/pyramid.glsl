// The farthest occluder in each tile of the screen, for tiles of every size from kPyramidTile up. It is made
// from the same frame's depth, so what it hides is hidden.

#ifndef STIPPLE_PYRAMID_GLSL
#define STIPPLE_PYRAMID_GLSL

#include "frame.glsl"

float occluderAt(uint eye, uvec2 pixel) {
    float depth = frame.occluders.at[pixelIndex(eye, min(pixel, frame.imageSize - 1))];
    return depth > 0 && depth < kEndless ? depth : kEndless;
}

uvec2 tilesOf(uint mip) {
    return ((frame.imageSize - 1) / kPyramidTile >> mip) + 1;
}

uint tileIndex(uint eye, uint mip, uvec2 tile) {
    return eye * frame.pyramidTiles + frame.mipStarts[mip / 4][mip % 4] + tile.y * tilesOf(mip).x + tile.x;
}

// Whether something at `depth` is behind the occluders in every pixel from `pixels.xy` to `pixels.zw`.
bool isOccluded(uint eye, uvec4 pixels, float depth) {
    // The lowest mip in which they span five tiles at most.
    uvec4 tiles = pixels / kPyramidTile;
    uint mip = max(findMSB(max(tiles.z - tiles.x, tiles.w - tiles.y)) - 1, 0);
    tiles >>= mip;
    uint farthest = 0;
    for (uint y = tiles.y; y <= tiles.w; ++y)
        for (uint x = tiles.x; x <= tiles.z; ++x)
            farthest = max(farthest, frame.pyramid.at[tileIndex(eye, mip, uvec2(x, y))]);
    return depth > uintBitsToFloat(farthest);
}

#endif
