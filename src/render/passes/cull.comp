#version 460
// Tests the chunks that the host's walk has left against the view. One thread a chunk.

#include "history.glsl"
#include "weigh.glsl"

// Whether the solver follows. Without it every chunk in view is drawn whole.
layout(constant_id = 5) const bool kWeigh = false;

shared uint histogram[kDensityBins];

void main() {
    if (groupIndex() * kThreads >= frame.candidateCount)
        return;
    if (kWeigh) {
        if (threadIndex() < kDensityBins)
            histogram[threadIndex()] = 0;
        barrier();
    }

    uint index = groupIndex() * kThreads + threadIndex();
    Cut cut = plainCut(0, 0);
    bool isKept = false;
    uint reserved = 0;
    uint extraPace = 0;
    if (index < frame.candidateCount) {
        Span span = spanOf(index);
        Instance instance = frame.instances.at[span.instance];
        uint chunkIndex = span.firstChunk + index - span.firstCandidate;
        Chunk chunk = Chunks(instance.chunks).at[chunkIndex];
        bool isBudgeted = (instance.flags & kBudgeted) != 0;
        bool mayBeCoarse = kWeigh && isBudgeted && !hasFlag(kFineOnly);

        uint seenBy = 0;
        for (uint eye = 0; eye < frame.eyeCount; ++eye)
            seenBy |= uint(isSeenBy(eye, instance, chunk, mayBeCoarse ? chunk.high.w : chunk.low.w)) << eye;
        isKept = seenBy != 0 || hasFlag(kNoChunkCull);
        cut.count = isKept ? levelCounts(chunk.counts).x : 0;
        uint wholeCount = cut.count;
        if (hasFlag(kTellDemands)) {
            frame.demands.at[index] = seenBy == 0 ? 0 : packDemand(cut, worthByArea(instance, chunk));
            cut = withinHeld(cut, chunk.counts);
        }
        reserved = isBudgeted ? 0 : cut.count;
        frame.candidates.at[index] = uvec4(span.instance, isKept ? chunkIndex : kCulled, packCut(cut));

        if (kWeigh) {
            Ladder ladder = kNoLadder;
            if (isKept && isBudgeted) {
                uint bin;
                ladder =
                    ladderOf(instance, chunk, seenBy, lastHistory(span, instance, chunk, chunkIndex), bin);
                atomicAdd(histogram[bin], wholeCount);
                extraPace = paceIn(ladder.sight) - 1;
            }
            frame.ladders.at[index] = ladder;
        }
    }

    addUp(kVisibleChunks, uint(isKept));
    addUp(kReservedSplats, reserved);
    if (kWeigh) {
        addUp(kExtraPace, extraPace);
        barrier();
        if (threadIndex() < kDensityBins)
            addToTally(kDensityHistogram + threadIndex(), histogram[threadIndex()]);
    } else {
        publishRoom(cut);
    }
}
