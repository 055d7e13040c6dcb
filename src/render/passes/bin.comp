#version 460
// Adds the splats of one group to the lists of the bins that they touch in one eye, in no particular order.

#include "binning.glsl"

layout(constant_id = 6) const bool kListsBands = false;

const uint kCount = 0;
const uint kWrite = 1;

// This bit is set in the window where a bin's list ends before all of this group's pairs.
const uint kNearEnd = 1u << 30;

const uint kSplatsPerThread = kGroupSplats / kThreads;

shared uint dropped[kGroupSplats / 32];

uvec2 keysAndFootprints[kSplatsPerThread];
SmallSplat smallSplats[kSplatsPerThread];

uint firstSlot;
Strip strip;

Ellipse ellipseOwnedBy(uint owner) {
    return ellipseOf(frame.projected.at[firstSlot + owner]);
}

uint listEndAt(uint cell) {
    return Words(frame.lists).at[4 * binAt(strip, cell) + 2];
}

void visit(uint step, uint cell, uint key, uint entry) {
    if (step == kCount) {
        atomicAdd(window[cell], 1);
        return;
    }
    uint place = atomicAdd(window[cell], oneFor(key));
    if ((place & kNearEnd) != 0) {
        place ^= kNearEnd;
        if (place >= listEndAt(cell)) {
            atomicOr(dropped[slotIn(entry) / 32], 1u << slotIn(entry) % 32);
            return;
        }
    }
    Words2 list = (place & kInScratch) != 0 ? frame.scratch : frame.pairs;
    list.at[place & ~kInScratch] = uvec2(key, entryOf(firstSlot, 0, 0) + entry);
}

uint ownSplat(uint i) {
    return i * kThreads + threadIndex();
}

void visitBins(uint step, uint total) {
    [[unroll]] for (uint i = 0; i < kSplatsPerThread; ++i)
        visitSmallSplat(step, strip, smallSplats[i], keysAndFootprints[i].x, ownSplat(i));
    visitLargeSplats(step, strip, total);
}

// Replaces each count in the window with the place in its bin's list where this group's pairs go.
void reservePairs() {
    for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads) {
        uint count = window[cell];
        if (count == 0)
            continue;
        uint end = listEndAt(cell);
        uint place = atomicAdd(Words(frame.lists).at[4 * binAt(strip, cell) + 1], count);
        window[cell] = place + count > end ? place | kNearEnd : place;
    }
}

void main() {
    uint group;
    uvec2 bins;
    if (kListsBands) {
        if (groupIndex() >= min(queueLength(kBandQueue), frame.pairCapacity / kLeastBandedPairs))
            return;
        uvec4 band = frame.bands.at[groupIndex()];
        bins = band.xy;
        group = band.z;
    } else {
        if (groupIndex() >= queueLength(kEyeGroupQueue))
            return;
        uint groups = queueLength(kGroupQueue);
        bool isSecondEye = groupIndex() >= groups;
        group =
            liveGroup(groupIndex() - (isSecondEye ? groups : 0)) + (isSecondEye ? frame.groupCapacity : 0);
        bins = frame.groupBins.at[group];
    }
    uint eye = uint(group >= frame.groupCapacity);
    firstSlot = group * kGroupSplats;
    uvec4 rectangle = uvec4(splitWord(bins.x), splitWord(bins.y));
    if (rectangle.y > rectangle.w)
        return;
    [[unroll]] for (uint i = 0; i < kSplatsPerThread; ++i)
        keysAndFootprints[i] = frame.footprints.at[firstSlot + ownSplat(i)];
    if (threadIndex() < dropped.length())
        dropped[threadIndex()] = 0;
    if (threadIndex() == 0)
        largeTotal = 0;
    barrier();

    for (uint row = rectangle.y; row <= rectangle.w;) {
        strip = stripAt(eye, rectangle, row);
        clearWindow();
        [[unroll]] for (uint i = 0; i < kSplatsPerThread; ++i) {
            smallSplats[i] = smallSplatIn(strip, keysAndFootprints[i].y);
            if (keysAndFootprints[i].y == kLargeFootprint)
                shareLargeSplat(strip, ownSplat(i), keysAndFootprints[i].x);
        }
        barrier();
        uint total = largeTotal;
        visitBins(kCount, total);
        barrier();
        if (threadIndex() == 0)
            largeTotal = 0;
        reservePairs();
        barrier();
        visitBins(kWrite, total);
        barrier();
        row += strip.size.y;
    }
    if (threadIndex() < dropped.length())
        addToTally(kDroppedSplats, bitCount(dropped[threadIndex()]));
}
