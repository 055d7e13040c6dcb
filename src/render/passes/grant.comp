#version 460
// Gives each chunk the quota that the solver has made room for, and remembers it. Each thread takes one
// chunk.

#include "history.glsl"
#include "solution.glsl"

void main() {
    if (groupIndex() * kThreads >= frame.candidateCount)
        return;
    uint turn = bestTurn();
    uint index = groupIndex() * kThreads + threadIndex();
    Quota quota = plainQuota(0, 0);
    bool isUnsettled = false;
    if (index < frame.candidateCount) {
        uvec4 candidate = frame.candidates.at[index];
        Thresholds thresholds = frame.thresholds.at[index];
        quota = unpackQuota(candidate.zw);
        if (thresholds.counts.x != 0) {
            Quota target = quota;
            quota = quotaAtTurn(movesToward(target, thresholds), thresholds, index, turn);
            isUnsettled = quota != target ||
                          (thresholds.counts.z != kNoQuota.x && packQuota(quota) != thresholds.counts.zw);
            frame.candidates.at[index] = uvec4(candidate.xy, packQuota(quota));
            // A chunk with nothing in the pool keeps no history, so its first splats appear without a fade.
            if (heldCounts(thresholds.counts.xy) != uvec3(0))
                keepHistory(candidate.x, candidate.y, visibilityIn(thresholds.visibilityAndPace), quota);
        }
    }
    addUp(kCoarseChunks, uint(quota.level > 0));
    addUp(kCoarseSplats, quota.level > 0 ? quota.count : 0);
    addUp(kFadingSplats, quota.oldCount);
    addUp(kUnsettledChunks, uint(isUnsettled));
    publishRoom(quota);
}
