// A quota is what a chunk draws in one frame.

#ifndef STIPPLE_QUOTA_GLSL
#define STIPPLE_QUOTA_GLSL

#include "frame.glsl"

struct Quota {
    uint level;
    uint count;     // The chunk draws the first `count` splats of that level,
    uint shortfall; // less this many eighths of the last.

    // This level is fading out.
    uint oldLevel;
    uint oldCount;
    uint framesLeft;

    uint framesWaited; // The chunk has waited this long for room to grow in.
};

Quota plainQuota(uint level, uint count) {
    return Quota(level, count, 0, 0, 0, 0, 0);
}

uint eighthsOf(Quota quota) {
    return quota.count * kEighthsPerSplat - quota.shortfall;
}

Quota withEighths(Quota quota, uint eighths) {
    quota.count = divideRoundingUp(eighths, kEighthsPerSplat);
    quota.shortfall = quota.count * kEighthsPerSplat - eighths;
    return quota;
}

uint costOf(Quota quota) {
    return quota.count + quota.oldCount;
}

// Returns the nearest quota to `wanted` that the pool allows, which never costs more. A chunk gets its levels
// from the coarsest.
Quota withinHeld(Quota wanted, uvec2 counts) {
    uvec3 held = heldCounts(counts);
    uint level = finestFrom(wanted.level, held);
    return plainQuota(held[level] > 0 ? level : wanted.level, min(wanted.count, held[level]));
}

uint packDemand(Quota wanted, float log2Pixels) {
    return wanted.count | (wanted.level + 1) << kNeedLevelShift |
           uint(clamp((log2Pixels - kLeastLog2Pixels) * kPixelCodesPerOctave, 0, 255)) << kPixelsShift;
}

// kNoQuota stands for the last quota of a chunk that was not in view.
const uvec2 kNoQuota = uvec2(~0u, 0);

uvec2 packQuota(Quota quota) {
    return uvec2(quota.level | quota.shortfall << 4 | quota.oldLevel << 8 | quota.framesLeft << 16 |
                     quota.framesWaited << 24,
                 joinWord(uvec2(quota.count, quota.oldCount)));
}

Quota unpackQuota(uvec2 words) {
    return Quota(words.x & 15, words.y & 0xffff, words.x >> 4 & 15, words.x >> 8 & 255, words.y >> 16,
                 words.x >> 16 & 255, words.x >> 24);
}

// Returns the slots and the draws that a quota takes.
uvec2 roomOf(Quota quota) {
    return uvec2(costOf(quota), uint(quota.count > 0) + uint(quota.oldCount > 0));
}

shared uint groupRoom[2];

// Sums the room of a workgroup's candidates for `compact`. Every thread must call it.
void publishRoom(Quota quota) {
    if (threadIndex() < 2)
        groupRoom[threadIndex()] = 0;
    barrier();
    uvec2 room = subgroupAdd(roomOf(quota));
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
