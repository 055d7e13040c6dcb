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

// The nearest to it that the pool allows, which never costs more. A chunk gets its levels from the coarsest.
Cut withinHeld(Cut wanted, uvec2 counts) {
    uvec3 held = heldCounts(counts);
    uint level = finestFrom(wanted.level, held);
    return plainCut(held[level] > 0 ? level : wanted.level, min(wanted.count, held[level]));
}

uint packDemand(Cut wanted, float worth) {
    return wanted.count | (wanted.level + 1) << kNeedLevelShift |
           uint(clamp((worth - kLeastWorth) * kWorthSteps, 0, 255)) << kWorthShift;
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
uvec2 roomOf(Cut cut) {
    return uvec2(costOf(cut), uint(cut.count > 0) + uint(cut.oldCount > 0));
}

shared uint groupRoom[2];

// Called by every thread of a workgroup of candidates, for the compaction.
void publishRoom(Cut cut) {
    if (threadIndex() < 2)
        groupRoom[threadIndex()] = 0;
    barrier();
    uvec2 room = subgroupAdd(roomOf(cut));
    if (subgroupElect()) {
        atomicAdd(groupRoom[0], room.x);
        atomicAdd(groupRoom[1], room.y);
    }
    barrier();
    if (threadIndex() == 0) {
        frame.cullGroupSums.at[groupIndex()] = uvec2(groupRoom[0], groupRoom[1]);
        addToTally(kWantedSlots, groupRoom[0]);
    }
}

#endif
