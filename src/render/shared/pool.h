// This file declares what lies in the pool beside the splats.

#ifndef STIPPLE_RENDER_SHARED_POOL_H
#define STIPPLE_RENDER_SHARED_POOL_H

#include "render/shared/begin.h"

ARRAY(Words, uint, 4);
ARRAY(Words2, uvec2, 8);
ARRAY(Words4, uvec4, 16);
ARRAY(Floats, float, 4);
ARRAY(Floats2, vec2, 8);
ARRAY(Floats4, vec4, 16);

/// A Level holds a chunk's splats at one level of detail. Only packed records use the ranges.
struct Level {
    vec4 low;  // The position of code 0; w is log2 of the scale of code 0.
    vec4 step; // From one code of a position to the next; w is the range of log2 of the scales.
    uvec2 records;
    uvec2 sh;

    // xyz is the chunk's FilterScale. If the splats move, w is the bytes from their records to their motions,
    // and negative if those curve.
    vec4 filterScale;
};
CHECK_SIZE(Level, 64);
CONST_ARRAY(Levels, Level, 16);

/// A chunk is a run of splats that lie close together in one asset.
struct Chunk {
    vec4 low;  // The box of their centres; w is the farthest that a fine one is visible from its centre.
    vec4 high; // w is the farthest that a splat of any level is visible from its centre.
    uvec2 levels;
    uvec2 counts; // Each level's count takes 16 bits. See also kMissingShift.

    // The survey finds the mean of opacity times area, the share of that which the less important half of the
    // splats holds, and the variance of their colours.
    vec4 look;
};
CHECK_SIZE(Chunk, 64);
ARRAY(Chunks, Chunk, 16);

// The bits above a chunk's last count say how many fine splats, and which coarse levels, are not in the pool.
const uint kMissingShift = 15;
const uint kLacksFirstCoarse = 1u << 30;
const uint kLacksSecondCoarse = 1u << 31;

// A format is the SH degree to draw, the degree that is stored above it, and this flag.
const uint kDrawnDegree = 3;
const uint kStoredDegreeShift = 2;
const uint kPacked = 1 << 4;
const uint kFormatBits = 2 * kPacked - 1;

/// Survey is the uniform block of the survey pass. Each entry of its list is the address of a Chunk, and its
/// format.
struct Survey {
    Words4 list;
    uint chunkCount;
    uint padding;
};
CHECK_SIZE(Survey, 16);

struct Piece {
    uvec2 from;
    uvec2 to;
    uint words;
    uint padding;
};
CHECK_SIZE(Piece, 24);
CONST_ARRAY(Pieces, Piece, 8);

/// Scatter is the uniform block of the pass that copies pieces.
struct Scatter {
    Pieces pieces;
    uint pieceCount;
    uint padding;
};
CHECK_SIZE(Scatter, 16);

#include "render/shared/end.h"

#endif
