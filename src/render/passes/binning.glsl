// Visits the bins that a group's splats touch.
//
// A group comes from chunks that lie together, so its splats share a few bins. They are tallied in a window
// in shared memory, and device memory sees one atomic for each bin instead of one for each splat.
//
// The including pass defines visit(), which is called once for each splat and bin, and ellipseOwnedBy().

#include "ellipse.glsl"

const uint kWindowBins = 1024;
const uint kLanesPerLargeSplat = 8;

// A footprint of at most 2x2 bins is its first bin and two flags. Larger ones are traced from the ellipse.
const uint kNoFootprint = ~0u;
const uint kLargeFootprint = ~0u - 1;
const uint kTwoColumns = 1u << 14;
const uint kTwoRows = 1u << 30;

shared uint window[kWindowBins];

shared uint largeCount;
shared uint largeOwners[kThreads];

// A strip of a group's rectangle of bins that fits the window. Most rectangles are one strip.
struct Strip {
    uvec2 first;
    uvec2 size;
};

Strip stripAt(uvec4 rectangle, uint row) {
    uint width = rectangle.z - rectangle.x + 1;
    uint rows = rectangle.w - row + 1;
    return Strip(uvec2(rectangle.x, row),
                 uvec2(width, width * rows <= kWindowBins ? rows : kWindowBins / width));
}

uint binAt(uint eye, Strip strip, uint cell) {
    uint row = cell / strip.size.x;
    return eye * binsPerEye() + (strip.first.y + row) * frame.binCount.x + strip.first.x +
           (cell - row * strip.size.x);
}

void clearWindow(Strip strip) {
    for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads)
        window[cell] = 0;
}

uint footprintOf(uvec2 firstBin, uvec2 lastBin) {
    uvec2 more = lastBin - firstBin;
    return max(more.x, more.y) > 1 ? kLargeFootprint
                                   : joinWord(firstBin) | more.x * kTwoColumns | more.y * kTwoRows;
}

// Hands this thread's splat to the workgroup. `largeCount` must have been zeroed, and a barrier must follow.
void shareLargeSplat() {
    largeOwners[atomicAdd(largeCount, 1)] = threadIndex();
}

// Of a thread that has shared its splat.
Ellipse ellipseOwnedBy(uint owner);

// `owner` is the thread whose splat it is. `step` is what was given to visitBins().
void visit(uint step, uint cell, uint owner);

void visitSmallSplat(uint step, Strip strip, uint footprint) {
    uvec2 corner = splitWord(footprint & ~(kTwoColumns | kTwoRows)) - strip.first;
    [[unroll]] for (uint down = 0; down < 2; ++down) {
        uint row = corner.y + down; // Wraps to a large number above the strip.
        if (row < strip.size.y && (down == 0 || (footprint & kTwoRows) != 0)) {
            visit(step, row * strip.size.x + corner.x, threadIndex());
            if ((footprint & kTwoColumns) != 0)
                visit(step, row * strip.size.x + corner.x + 1, threadIndex());
        }
    }
}

void visitLargeSplat(uint step, Strip strip, uint index, uint lane) {
    uint owner = largeOwners[index];
    Ellipse ellipse = ellipseOwnedBy(owner);
    vec2 rows = rowsOf(ellipse);
    uint firstRow = max(uint(rows.x) / kBinHeight, strip.first.y);
    uint lastRow = min(uint(rows.y) / kBinHeight, strip.first.y + strip.size.y - 1);
    for (uint row = firstRow + lane; row <= lastRow; row += kLanesPerLargeSplat) {
        float top = float(row * kBinHeight);
        vec2 columns = columnsOf(ellipse, vec2(max(top, rows.x), min(top + float(kBinHeight - 1), rows.y)));
        if (!(columns.x <= columns.y))
            continue;
        uint rowStart = (row - strip.first.y) * strip.size.x - strip.first.x;
        uint last = min(uint(columns.y) / kBinWidth, strip.first.x + strip.size.x - 1);
        for (uint column = max(uint(columns.x) / kBinWidth, strip.first.x); column <= last; ++column)
            visit(step, rowStart + column, owner);
    }
}

void visitBins(uint step, Strip strip, uint footprint) {
    if (footprint < kLargeFootprint)
        visitSmallSplat(step, strip, footprint);
    for (uint index = threadIndex() / kLanesPerLargeSplat; index < largeCount;
         index += kThreads / kLanesPerLargeSplat)
        visitLargeSplat(step, strip, index, threadIndex() % kLanesPerLargeSplat);
}
