#version 460
// Adds the splats of one group to the lists of the bins that they touch in one eye, in no particular order.

#include "binning.glsl"

const uint kCount = 0;
const uint kWrite = 1;

shared uint listEnds[kWindowBins];
shared uint keys[kThreads];
shared bool dropped[kThreads];

uint eye;
uint firstSlot;

void visit(uint step, uint cell, uint owner) {
    uint place = atomicAdd(window[cell], 1);
    if (step == kCount)
        return;
    if (place < listEnds[cell]) {
        Words2 list = (place & kInScratch) != 0 ? frame.scratch : frame.pairs;
        list.at[place & ~kInScratch] = uvec2(keys[owner], firstSlot + owner);
    } else {
        dropped[owner] = true;
    }
}

// Replaces each count in the window with the place in its bin's list where this group's pairs go.
void reservePairs(Strip strip) {
    for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads) {
        if (window[cell] == 0)
            continue;
        Words lists = Words(frame.lists);
        uint bin = binAt(eye, strip, cell);
        listEnds[cell] = lists.at[4 * bin + 2];
        window[cell] = atomicAdd(lists.at[4 * bin + 1], window[cell]);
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
    dropped[threadIndex()] = false;
    if (threadIndex() == 0)
        largeCount = 0;
    barrier();
    if (footprint == kLargeFootprint)
        shareLargeSplat(ellipseOf(frame.projected.at[slot]));

    for (uint row = rectangle.y; row <= rectangle.w;) {
        Strip strip = stripAt(rectangle, row);
        clearWindow(strip);
        barrier();
        visitBins(kCount, strip, footprint);
        barrier();
        reservePairs(strip);
        barrier();
        visitBins(kWrite, strip, footprint);
        barrier();
        row += strip.size.y;
    }
    if (dropped[threadIndex()])
        addToTally(kDroppedSplats, 1);
}
