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

// A footprint of at most 2x2 bins is the first of them, a bit for each of their four columns and rows of
// tiles that it reaches, and a bit for each that lists it. Larger ones are traced from the ellipse.
const uint kNoFootprint = 0;
const uint kLargeFootprint = 1;
const uint kBinBits = 10;
const uint kColumnsShift = 2 * kBinBits;
const uint kRowsShift = kColumnsShift + 4;
const uint kListedShift = kRowsShift + 4;

shared uint window[kWindowBins];

// Large splats differ a thousandfold in size, so the threads share them out by rows of bins. The rows that
// they cover in a strip are numbered in one sequence, splat after splat.
const uint kOwnerBits = 8;
const uint kStripRowBits = 7;
const uint kNumberShift = kOwnerBits + kStripRowBits;

// This word counts the rows from bit kNumberShift up, and the splats below it.
shared uint largeTotal;

// A large splat's word holds, from the top, the number of its first row, that row's place in the strip, and
// the splat's place in the group.
shared uint largeStarts[kGroupSplats];
shared uint keys[kGroupSplats]; // Only the keys of large splats are set.

// A strip is a part of a group's rectangle of bins that fits the window. Most rectangles are one strip.
struct Strip {
    uint eye;
    uvec2 first;
    uvec2 size;
};

Strip stripAt(uint eye, uvec4 rectangle, uint row) {
    uint width = rectangle.z - rectangle.x + 1;
    uint rows = min(rectangle.w - row + 1, 1u << kStripRowBits);
    return Strip(eye, uvec2(rectangle.x, row),
                 uvec2(width, width * rows <= kWindowBins ? rows : kWindowBins / width));
}

uint binAt(Strip strip, uint cell) {
    uint row = cell / strip.size.x;
    return strip.eye * binsPerEye() + (strip.first.y + row) * frame.binCount.x + strip.first.x +
           (cell - row * strip.size.x);
}

void clearWindow() {
    [[unroll]] for (uint first = 0; first < kWindowBins; first += kThreads)
        window[first + threadIndex()] = 0;
}

// Returns the bits from `first` to `last`.
uint bitsBetween(uint first, uint last) {
    return (2u << last) - (1u << first);
}

uint footprintOf(uint eye, uvec2 firstTile, uvec2 lastTile, uint key) {
    uvec4 bins = uvec4(firstTile, lastTile) / 2;
    uvec2 more = bins.zw - bins.xy;
    if (max(more.x, more.y) > 1)
        return isHiddenIn(eye, bins, key) ? kNoFootprint : kLargeFootprint;
    uint listed = (1 + 2 * more.x) * (1 + 4 * more.y);
    listed &= uint(isListedIn(eye, bins.xy, key)) | uint(isListedIn(eye, bins.zy, key)) << 1 |
              uint(isListedIn(eye, bins.xw, key)) << 2 | uint(isListedIn(eye, bins.zw, key)) << 3;
    uvec4 tiles = uvec4(firstTile, lastTile) - 2 * bins.xyxy;
    uint footprint = bins.x | bins.y << kBinBits | bitsBetween(tiles.x, tiles.z) << kColumnsShift |
                     bitsBetween(tiles.y, tiles.w) << kRowsShift | listed << kListedShift;
    return listed != 0 || !hasFlag(kCullHidden) ? footprint : kNoFootprint;
}

// The splat must be large.
Ellipse ellipseOwnedBy(uint owner);

// Hands a splat to the workgroup. `largeTotal` must have been zeroed, and a barrier must follow.
void shareLargeSplat(Strip strip, uint owner, uint key) {
    uvec2 rows = uvec2(max(rowsOf(ellipseOwnedBy(owner)), 0)) / kBinHeight;
    uint first = max(rows.x, strip.first.y);
    uint end = min(rows.y + 1, strip.first.y + strip.size.y);
    if (first >= end)
        return;
    uint before = atomicAdd(largeTotal, end - first << kNumberShift | 1);
    uint index = before % (1u << kNumberShift);
    largeStarts[index] = before - index | first - strip.first.y << kOwnerBits | owner;
    keys[owner] = key;
}

// `entry` has the splat's place in its group for a slot. `step` is what the caller gave.
void visit(uint step, uint cell, uint key, uint entry);

// A SmallSplat is a footprint within one strip.
struct SmallSplat {
    uint cell;   // This is the place of its first bin in the window.
    uint listed; // These bits are set for the bins in the strip that list it.
    uint footprint;
};

SmallSplat smallSplatIn(Strip strip, uint footprint) {
    // The row wraps to a large number above the strip.
    uvec2 corner = uvec2(footprint, footprint >> kBinBits) % (1u << kBinBits) - strip.first;
    uint inStrip = (corner.y < strip.size.y ? 3 : 0) | (corner.y + 1 < strip.size.y ? 12 : 0);
    return SmallSplat(corner.y * strip.size.x + corner.x, footprint >> kListedShift & inStrip, footprint);
}

void visitSmallSplat(uint step, Strip strip, SmallSplat splat, uint key, uint owner) {
    [[unroll]] for (uint down = 0; down < 2; ++down) {
        [[unroll]] for (uint across = 0; across < 2; ++across)
            if ((splat.listed >> 2 * down + across & 1) != 0)
                visit(step, splat.cell + down * strip.size.x + across, key,
                      entryOf(owner, splat.footprint >> kColumnsShift + 2 * across & 3,
                              splat.footprint >> kRowsShift + 2 * down & 3));
    }
}

// The limits of this many bins are loaded together, or every bin of a row would wait for its own.
const uint kBinsAtOnce = (kPossibleFlags & kCullHidden) != 0 ? 4 : 1;

// This thread has visited this many bins of large splats, listed or not.
uint visits = 0;

void visitRow(uint step, Strip strip, uint owner, uint row) {
    Ellipse ellipse = ellipseOwnedBy(owner);
    uint key = keys[owner];
    vec2 rows = rowsOf(ellipse);
    float top = float(row * kBinHeight);
    vec2 columns = columnsOf(ellipse, vec2(max(top, rows.x), min(top + float(kBinHeight - 1), rows.y)));
    if (!(columns.x <= columns.y))
        return;
    uint rowStart = (row - strip.first.y) * strip.size.x - strip.first.x;
    float middle = top + float(kTileHeight);
    uint rowBits = uint(rows.x < middle) | uint(rows.y >= middle) << 1;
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
                      entryOf(owner, uint(2 * column >= tiles.x) | uint(2 * column < tiles.y) << 1, rowBits));
    }
}

// `total` is what `largeTotal` came to.
void visitLargeSplats(uint step, Strip strip, uint total) {
    uint splats = total % (1u << kNumberShift);
    for (uint number = threadIndex(); number < total >> kNumberShift; number += kThreads) {
        uint index = 0;
        for (uint stride = 1u << findMSB(splats); stride > 0; stride /= 2) {
            uint later = min(index + stride, splats - 1);
            index = largeStarts[later] < number + 1 << kNumberShift ? later : index;
        }
        uint start = largeStarts[index];
        uint firstRow = strip.first.y + (start >> kOwnerBits) % (1u << kStripRowBits);
        visitRow(step, strip, start % (1u << kOwnerBits), firstRow + number - (start >> kNumberShift));
    }
}
