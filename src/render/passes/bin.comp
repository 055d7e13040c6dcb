#version 460
// Adds the splats of one group to the lists of the bins that they touch in one eye, in no particular order.

#include "binning.glsl"

const uint kCount = 0;
const uint kWrite = 1;

// Set in the window where a bin's list ends before all of this group's pairs.
const uint kNearEnd = 1u << 30;

shared uint keys[kThreads];
shared uint dropped[kThreads / 32];

uint eye;
uint firstSlot;
Strip strip;

Ellipse ellipseOwnedBy(uint owner) {
    return ellipseOf(frame.projected.at[firstSlot + owner]);
}

uint listEndAt(uint cell) {
    return Words(frame.lists).at[4 * binAt(eye, strip, cell) + 2];
}

void visit(uint step, uint cell, uint owner) {
    uint place = atomicAdd(window[cell], 1);
    if (step == kCount)
        return;
    if ((place & kNearEnd) != 0) {
        place ^= kNearEnd;
        if (place >= listEndAt(cell)) {
            atomicOr(dropped[owner / 32], 1u << owner % 32);
            return;
        }
    }
    Words2 list = (place & kInScratch) != 0 ? frame.scratch : frame.pairs;
    list.at[place & ~kInScratch] = uvec2(keys[owner], firstSlot + owner);
}

// Replaces each count in the window with the place in its bin's list where this group's pairs go.
void reservePairs() {
    for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads) {
        uint count = window[cell];
        if (count == 0)
            continue;
        uint end = listEndAt(cell);
        uint place = atomicAdd(Words(frame.lists).at[4 * binAt(eye, strip, cell) + 1], count);
        window[cell] = place + count > end ? place | kNearEnd : place;
    }
}

void main() {
    if (groupIndex() >= queueLength(kEyeGroupQueue))
        return;
    uint groups = queueLength(kGroupQueue);
    eye = uint(groupIndex() >= groups);
    uint group = groupIndex() + eye * (frame.groupCapacity - groups);
    firstSlot = group * kGroupSplats;
    uint slot = firstSlot + threadIndex();
    uvec2 keyAndFootprint = frame.footprints.at[slot];
    uvec2 bins = frame.groupBins.at[group];
    uvec4 rectangle = uvec4(splitWord(bins.x), splitWord(bins.y));
    uint footprint = keyAndFootprint.y;

    keys[threadIndex()] = keyAndFootprint.x;
    if (threadIndex() < kThreads / 32)
        dropped[threadIndex()] = 0;
    if (threadIndex() == 0)
        largeCount = 0;
    barrier();
    if (footprint == kLargeFootprint)
        shareLargeSplat();

    for (uint row = rectangle.y; row <= rectangle.w;) {
        strip = stripAt(rectangle, row);
        clearWindow(strip);
        barrier();
        visitBins(kCount, strip, footprint);
        barrier();
        reservePairs();
        barrier();
        visitBins(kWrite, strip, footprint);
        barrier();
        row += strip.size.y;
    }
    if (threadIndex() < kThreads / 32)
        addToTally(kDroppedSplats, bitCount(dropped[threadIndex()]));
}
