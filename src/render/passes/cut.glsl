// What a chunk draws in one frame.

#ifndef STIPPLE_CUT_GLSL
#define STIPPLE_CUT_GLSL

#include "frame.glsl"

struct Cut {
    uint level;
    uint count;     // The first so many of that level,
    uint shortfall; // less so many steps of the last.

    // The level that is fading out.
    uint oldLevel;
    uint oldCount;
    uint framesLeft;

    uint framesWaited; // For room to grow in.
};

Cut plainCut(uint level, uint count) {
    return Cut(level, count, 0, 0, 0, 0, 0);
}

uint stepsOf(Cut cut) {
    return cut.count * kStepsPerSplat - cut.shortfall;
}

Cut withSteps(Cut cut, uint steps) {
    cut.count = divideRoundingUp(steps, kStepsPerSplat);
    cut.shortfall = cut.count * kStepsPerSplat - steps;
    return cut;
}

uint costOf(Cut cut) {
    return cut.count + cut.oldCount;
}

// Stands for the last cut of a chunk that was not in view.
const uvec2 kNoCut = uvec2(~0u, 0);

uvec2 packCut(Cut cut) {
    return uvec2(cut.level | cut.shortfall << 4 | cut.oldLevel << 8 | cut.framesLeft << 16 |
                     cut.framesWaited << 24,
                 joinWord(uvec2(cut.count, cut.oldCount)));
}

Cut unpackCut(uvec2 words) {
    return Cut(words.x & 15, words.y & 0xffff, words.x >> 4 & 15, words.x >> 8 & 255, words.y >> 16,
               words.x >> 16 & 255, words.x >> 24);
}

// The slots and the draws that it takes.
uvec2 demandOf(Cut cut) {
    return uvec2(costOf(cut), uint(cut.count > 0) + uint(cut.oldCount > 0));
}

shared uint groupDemand[2];

// Called by every thread of a workgroup of candidates, for the compaction.
void publishDemand(Cut cut) {
    if (threadIndex() < 2)
        groupDemand[threadIndex()] = 0;
    barrier();
    uvec2 demand = subgroupAdd(demandOf(cut));
    if (subgroupElect()) {
        atomicAdd(groupDemand[0], demand.x);
        atomicAdd(groupDemand[1], demand.y);
    }
    barrier();
    if (threadIndex() == 0) {
        frame.cullGroupSums.at[groupIndex()] = uvec2(groupDemand[0], groupDemand[1]);
        addToTally(kWantedSlots, groupDemand[0]);
    }
}

#endif
