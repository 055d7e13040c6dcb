#version 460
// Adds the splats of one visible chunk to the lists of the bins they touch, in no particular order.

#include "binning.glsl"

const uint kCount = 0;
const uint kWrite = 1;

shared uint listEnds[kWindowBins];
shared uint keys[kThreads];
shared bool dropped[kThreads];

void visit(uint step, uint cell, uint owner) {
    uint place = atomicAdd(window[cell], 1);
    if (step == kCount)
        return;
    if (place < listEnds[cell]) {
        Words2 list = (place & kInScratch) != 0 ? frame.scratch : frame.pairs;
        list.at[place & ~kInScratch] = uvec2(keys[owner], groupIndex() * kChunkSplats + owner);
    } else {
        dropped[owner] = true;
    }
}

// Replaces each count in the window with the place in its bin's list where this chunk's pairs go.
void reservePairs(Strip strip) {
    for (uint cell = threadIndex(); cell < strip.size.x * strip.size.y; cell += kThreads) {
        if (window[cell] == 0)
            continue;
        Words lists = Words(frame.lists);
        uint bin = binAt(strip, cell);
        listEnds[cell] = lists.at[4 * bin + 2];
        window[cell] = atomicAdd(lists.at[4 * bin + 1], window[cell]);
    }
}

void main() {
    uint place = groupIndex();
    if (place >= queueLength(kChunkQueue))
        return;
    uint slot = place * kChunkSplats + threadIndex();
    uvec2 keyAndFootprint = frame.footprints.at[slot];
    uvec4 about = frame.visibleChunks.at[place].about;
    uvec4 rectangle = uvec4(splitWord(about.z), splitWord(about.w));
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
        atomicAdd(frame.tallies.at[kDroppedSplats], 1);
}
