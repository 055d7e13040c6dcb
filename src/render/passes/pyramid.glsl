// The depth pyramid holds the farthest occluder in each tile of the screen, for tiles of every size from
// kPyramidTile up. It is made from the same frame's depth, so what it hides is hidden.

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

// Returns the lowest mip in which tiles that are this far apart span five at most.
uint mipFor(uvec2 apart) {
    return max(findMSB(max(apart.x, apart.y)) - 1, 0);
}

// Gives a tile of the lowest mip a value. `size` is that of the part of that mip which is used.
void raisePyramid(Words pyramid, uint eye, uvec2 tile, uvec2 size, uint value) {
    // Only a thread that raises a tile goes on upward: whoever set a greater value is doing so already.
    bool isRising = true;
    for (uint mip = 0; mip <= mipFor(size - 1); ++mip)
        if (isRising)
            isRising = atomicMax(pyramid.at[tileIndex(eye, mip, tile >> mip)], value) < value;
}

// Returns an upper bound on the values in the tiles from `tiles.xy` to `tiles.zw`.
uint greatestIn(Words pyramid, uint eye, uvec4 tiles) {
    uint mip = mipFor(tiles.zw - tiles.xy);
    tiles >>= mip;
    uint greatest = 0;
    // A row's loads do not wait for each other, since there are always five.
    for (uint y = tiles.y; y <= tiles.w; ++y) {
        uint row = tileIndex(eye, mip, uvec2(0, y));
        [[unroll]] for (uint x = 0; x < 5; ++x)
            greatest = max(greatest, pyramid.at[row + min(tiles.x + x, tiles.z)]);
    }
    return greatest;
}

// Returns whether something at `depth` is behind the occluders in every pixel from `pixels.xy` to
// `pixels.zw`.
bool isOccluded(uint eye, uvec4 pixels, float depth) {
    return depth > uintBitsToFloat(greatestIn(frame.pyramid, eye, pixels / kPyramidTile));
}

#endif
