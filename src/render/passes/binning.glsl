// Visits the bins that a group's splats touch.
//
// A group comes from chunks that lie together, so its splats share a few bins. They are tallied in a window
// in shared memory, and device memory sees one atomic for each bin instead of one for each splat.
//
// The including pass defines visit(), which is called once for each splat and bin, and ellipseOwnedBy().

#include "ellipse.glsl"
#include "limits.glsl"
#include "tiles.glsl"

layout(constant_id = 7) const uint kWindowBins = 1024;
const uint kLanesPerLargeSplat = 8;

// A footprint of at most 2x2 bins is the first of them, a bit for each of their four columns and rows of
// tiles that it reaches, and a bit for each that lists it. Larger ones are traced from the ellipse.
const uint kNoFootprint = 0;
const uint kLargeFootprint = 1;
const uint kBinBits = 10;
const uint kColumnsShift = 2 * kBinBits;
const uint kRowsShift = kColumnsShift + 4;
const uint kListedShift = kRowsShift + 4;

shared uint window[kWindowBins];

shared uint largeCount;
shared uint largeOwners[kGroupSplats];
shared uint keys[kGroupSplats]; // Only the keys of large splats are set.

// A strip is a part of a group's rectangle of bins that fits the window. Most rectangles are one strip.
struct Strip {
    uint eye;
    uvec2 first;
    uvec2 size;
};

Strip stripAt(uint eye, uvec4 rectangle, uint row) {
    uint width = rectangle.z - rectangle.x + 1;
    uint rows = rectangle.w - row + 1;
    return Strip(eye, uvec2(rectangle.x, row),
                 uvec2(width, width * rows <= kWindowBins ? rows : kWindowBins / width));
}

uint binAt(Strip strip, uint cell) {
    uint row = cell / strip.size.x;
    return strip.eye * binsPerEye() + (strip.first.y + row) * frame.binCount.x + strip.first.x +
           (cell - row * strip.size.x);
}

void clearWindow(Strip strip) {
    for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads)
        window[cell] = 0;
}

// Returns a bit for each of the tiles from `first` to `last` along one axis, counted from the start of `bin`.
uint tileBits(uint first, uint last, uint bin, uint tileCount) {
    return (2u << min(last - 2 * bin, tileCount - 1)) - (1u << max(first, 2 * bin) - 2 * bin);
}

uint footprintOf(uint eye, uvec2 firstTile, uvec2 lastTile, uint key) {
    uvec4 bins = uvec4(firstTile, lastTile) / 2;
    uvec2 more = bins.zw - bins.xy;
    if (max(more.x, more.y) > 1)
        return isHiddenIn(eye, bins, key) ? kNoFootprint : kLargeFootprint;
    uint listed = (1 + 2 * more.x) * (1 + 4 * more.y);
    listed &= uint(isListedIn(eye, bins.xy, key)) | uint(isListedIn(eye, bins.zy, key)) << 1 |
              uint(isListedIn(eye, bins.xw, key)) << 2 | uint(isListedIn(eye, bins.zw, key)) << 3;
    uint footprint = bins.x | bins.y << kBinBits |
                     tileBits(firstTile.x, lastTile.x, bins.x, 4) << kColumnsShift |
                     tileBits(firstTile.y, lastTile.y, bins.y, 4) << kRowsShift | listed << kListedShift;
    return listed != 0 ? footprint : kNoFootprint;
}

// Hands a splat to the workgroup. `largeCount` must have been zeroed, and a barrier must follow.
void shareLargeSplat(uint owner, uint key) {
    keys[owner] = key;
    largeOwners[atomicAdd(largeCount, 1)] = owner;
}

// The splat must have been shared.
Ellipse ellipseOwnedBy(uint owner);

// `entry` has the splat's place in its group for a slot. `step` is what the caller gave.
void visit(uint step, uint cell, uint key, uint entry);

void visitSmallSplat(uint step, Strip strip, uint footprint, uint key, uint owner) {
    uvec2 corner = uvec2(footprint, footprint >> kBinBits) % (1u << kBinBits) - strip.first;
    [[unroll]] for (uint down = 0; down < 2; ++down) {
        uint row = corner.y + down; // It wraps to a large number above the strip.
        uint listed = row < strip.size.y ? footprint >> kListedShift + 2 * down : 0;
        [[unroll]] for (uint across = 0; across < 2; ++across)
            if ((listed >> across & 1) != 0)
                visit(step, row * strip.size.x + corner.x + across, key,
                      entryOf(owner, footprint >> kColumnsShift + 2 * across & 3,
                              footprint >> kRowsShift + 2 * down & 3));
    }
}

// The limits of this many bins are loaded together, or every bin of a row would wait for its own.
const uint kBinsAtOnce = (kPossibleFlags & kCullHidden) != 0 ? 4 : 1;

// This thread has visited this many bins of large splats, listed or not.
uint visits = 0;

void visitLargeSplat(uint step, Strip strip, uint index, uint lane) {
    uint owner = largeOwners[index];
    Ellipse ellipse = ellipseOwnedBy(owner);
    uint key = keys[owner];
    vec2 rows = rowsOf(ellipse);
    uint firstRow = max(uint(rows.x) / kBinHeight, strip.first.y);
    uint lastRow = min(uint(rows.y) / kBinHeight, strip.first.y + strip.size.y - 1);
    for (uint row = firstRow + lane; row <= lastRow; row += kLanesPerLargeSplat) {
        float top = float(row * kBinHeight);
        vec2 columns = columnsOf(ellipse, vec2(max(top, rows.x), min(top + float(kBinHeight - 1), rows.y)));
        if (!(columns.x <= columns.y))
            continue;
        uint rowStart = (row - strip.first.y) * strip.size.x - strip.first.x;
        uint rowBits = tileBits(uint(rows.x) / kTileHeight, uint(rows.y) / kTileHeight, row, 2);
        uvec2 tiles = uvec2(columns) / kTileWidth;
        uint last = min(tiles.y / 2, strip.first.x + strip.size.x - 1);
        uint first = max(tiles.x / 2, strip.first.x);
        visits += last + 1 - min(first, last + 1);
        for (; first <= last; first += kBinsAtOnce) {
            bool isListed[kBinsAtOnce];
            [[unroll]] for (uint i = 0; i < kBinsAtOnce; ++i)
                isListed[i] = isListedIn(strip.eye, uvec2(min(first + i, last), row), key);
            [[unroll]] for (uint column = first, i = 0; i < kBinsAtOnce; ++column, ++i)
                if (isListed[i] && column <= last)
                    visit(step, rowStart + column, key,
                          entryOf(owner, uint(2 * column >= tiles.x) | uint(2 * column < tiles.y) << 1,
                                  rowBits));
        }
    }
}

void visitLargeSplats(uint step, Strip strip) {
    for (uint index = threadIndex() / kLanesPerLargeSplat; index < largeCount;
         index += kThreads / kLanesPerLargeSplat)
        visitLargeSplat(step, strip, index, threadIndex() % kLanesPerLargeSplat);
}
