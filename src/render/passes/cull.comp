#version 460
// Tests the chunks that the CPU has left against the view. Each thread takes one chunk.

#include "history.glsl"
#include "weigh.glsl"

// kWeigh is set if the solver runs after this pass. Without the solver every chunk in view is drawn whole.
layout(constant_id = 6) const bool kWeigh = false;

shared uint histogram[kDensityBins];

// The pass is short, and would spend most of its time on the loads of a binary search, one after another. So
// each round loads several spans together, and settles this many bits of the result.
const int kBitsPerRound = 3;

uint spanOf(uint candidate) {
    uint last = frame.spanCount - 1;
    uint span = 0;
    for (int shift = findMSB(last | 1) / kBitsPerRound * kBitsPerRound; shift >= 0; shift -= kBitsPerRound) {
        uint low = span;
        [[unroll]] for (uint step = 1; step < 1u << kBitsPerRound; ++step) {
            uint tried = min(low + (step << shift), last);
            span = frame.spans.at[tried].firstCandidate <= candidate ? tried : span;
        }
    }
    return span;
}

void main() {
    if (groupIndex() * kThreads >= frame.candidateCount)
        return;
    if (kWeigh) {
        if (threadIndex() < kDensityBins)
            histogram[threadIndex()] = 0;
        barrier();
    }

    uint index = groupIndex() * kThreads + threadIndex();
    Quota quota = plainQuota(0, 0);
    bool isKept = false;
    uint reserved = 0;
    uint ofNodes = 0;
    uint extraPace = 0;
    if (index < frame.candidateCount) {
        uint spanIndex = spanOf(index);
        Span span = frame.spans.at[spanIndex];
        Instance instance = frame.instances.at[span.instance];
        uint chunkIndex = span.firstChunk + index - span.firstCandidate;
        Chunk chunk = Chunks(span.chunks).at[chunkIndex];
        bool isBudgeted = (instance.flags & kBudgeted) != 0;
        bool mayBeCoarse = kWeigh && isBudgeted && !hasFlag(kFineOnly);

        uint seenBy = 0;
        for (uint eye = 0; eye < frame.eyeCount; ++eye)
            seenBy |= uint(isSeenBy(eye, instance, chunk, mayBeCoarse ? chunk.high.w : chunk.low.w)) << eye;
        isKept = seenBy != 0 || hasFlag(kNoChunkCull);
        quota.count = isKept ? levelCounts(chunk.counts).x : 0;
        uint wholeCount = quota.count;
        if (hasFlag(kTellDemands)) {
            frame.demands.at[index] = seenBy == 0 ? 0 : packDemand(quota, log2PixelsOf(instance, chunk));
            quota = withinHeld(quota, chunk.counts);
        }
        reserved = isBudgeted ? 0 : quota.count;
        ofNodes = (instance.flags & kOfNodes) != 0 ? wholeCount : 0;
        frame.candidates.at[index] = uvec4(spanIndex, isKept ? chunkIndex : kCulled, packQuota(quota));

        if (kWeigh) {
            Thresholds thresholds = kNoThresholds;
            if (isKept && isBudgeted && wholeCount > 0) {
                // A node that has nearly faded out is missed least.
                if ((instance.flags & kOfNodes) != 0)
                    chunk.look.x *= span.presence;
                uint bin;
                thresholds =
                    thresholdsOf(instance, chunk, seenBy, lastHistory(instance, chunk, chunkIndex), bin);
                atomicAdd(histogram[bin], wholeCount);
                extraPace = paceIn(thresholds.visibilityAndPace) - 1;
            }
            frame.thresholds.at[index] = thresholds;
        }
    }

    addUp(kVisibleChunks, uint(isKept));
    addUp(kReservedSplats, reserved);
    addUp(kKeptNodeSplats, ofNodes);
    if (kWeigh) {
        addUp(kExtraPace, extraPace);
        barrier();
        if (threadIndex() < kDensityBins)
            addToTally(kDensityHistogram + threadIndex(), histogram[threadIndex()]);
    } else {
        publishRoom(quota);
    }
}
