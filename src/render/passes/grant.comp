#version 460
// Gives each chunk the cut that the solver has made room for, and remembers it. One thread a chunk.

#include "history.glsl"
#include "solution.glsl"

void main() {
    if (groupIndex() * kThreads >= frame.candidateCount)
        return;
    uint turn = bestTurn();
    uint index = groupIndex() * kThreads + threadIndex();
    Cut cut = plainCut(0, 0);
    bool isUnsettled = false;
    if (index < frame.candidateCount) {
        uvec4 candidate = frame.candidates.at[index];
        Ladder ladder = frame.ladders.at[index];
        cut = unpackCut(candidate.zw);
        if (ladder.counts.x != 0) {
            Cut target = cut;
            cut = cutAtTurn(movesToward(target, ladder), ladder, index, turn);
            isUnsettled = cut != target || (ladder.counts.z != kNoCut.x && packCut(cut) != ladder.counts.zw);
            frame.candidates.at[index] = uvec4(candidate.xy, packCut(cut));
            // What comes first appears at once.
            if (heldCounts(ladder.counts.xy) != uvec3(0))
                keepHistory(index, candidate.y, visibilityIn(ladder.sight), cut);
        }
    }
    addUp(kCoarseChunks, uint(cut.level > 0));
    addUp(kCoarseSplats, cut.level > 0 ? cut.count : 0);
    addUp(kFadingSplats, cut.oldCount);
    addUp(kUnsettledChunks, uint(isUnsettled));
    publishRoom(cut);
}
