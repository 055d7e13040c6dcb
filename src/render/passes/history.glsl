// The history is what a view remembers from one frame to the next.

#include "quota.glsl"

const uint kFirstChunkHistory = 2;

// The result holds kNoQuota unless the chunk was in view in the last frame.
uvec4 lastHistory(Instance instance, Chunk chunk, uint chunkIndex) {
    if ((instance.flags & kOfNodes) != 0)
        return uvec4(0, 0, kNoQuota);
    uvec4 history = frame.histories.at[kFirstChunkHistory + instance.firstHistory + chunkIndex];
    if (history.x != frame.number - 1 + instance.salt || !hasFlag(kFollowsOn))
        return uvec4(0, 0, kNoQuota);
    // Pages may have gone, a stamp could match by chance, and no quota may reach past its records.
    Quota quota = unpackQuota(history.zw);
    uvec3 counts = heldCounts(chunk.counts);
    bool isSound = max(quota.level, quota.oldLevel) < 3 && quota.count <= counts[min(quota.level, 2)] &&
                   quota.oldCount <= counts[min(quota.oldLevel, 2)] &&
                   quota.shortfall <= min(quota.count, 1) * (kEighthsPerSplat - 1);
    return isSound ? history : uvec4(0, 0, kNoQuota);
}

void keepHistory(uint span, uint chunkIndex, float visibility, Quota quota) {
    Instance instance = frame.instances.at[frame.spans.at[span].instance];
    if ((instance.flags & kOfNodes) == 0)
        frame.histories.at[kFirstChunkHistory + instance.firstHistory + chunkIndex] =
            uvec4(frame.number + instance.salt, floatBitsToUint(visibility), packQuota(quota));
}

float lastCap() {
    return uintBitsToFloat(frame.histories.at[(frame.number + 1) % 2].x);
}

void keepCap(float cap) {
    frame.histories.at[frame.number % 2] = uvec4(floatBitsToUint(cap));
}
