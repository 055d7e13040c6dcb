// A bin is 2x2 tiles. They share its sorted list, and each is blended by a workgroup of its own.

#ifndef STIPPLE_TILES_GLSL
#define STIPPLE_TILES_GLSL

#include "frame.glsl"

const uint kTileWidth = kBinWidth / 2;
const uint kTileHeight = kBinHeight / 2;

// An entry of a list is a splat's slot, and below it a bit for each column and each row of tiles that the
// splat reaches. So entries have the order of their slots.
const uint kSlotShift = 4;

uint entryOf(uint slot, uint columnBits, uint rowBits) {
    return slot << kSlotShift | rowBits << 2 | columnBits;
}

uint slotIn(uint entry) {
    return entry >> kSlotShift;
}

#endif
