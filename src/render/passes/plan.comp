#version 460
// Gives each bin room for its list, and queues the work of the later passes. One thread a bin.
//
// Where a list lies and the order of the queues vary from frame to frame; the picture depends on neither.

#include "frame.glsl"

shared uint queueShares[kPlannedQueues];

// Turns the amounts that this thread adds to each queue into the places of its first items.
void reserve(inout uint amounts[kPlannedQueues]) {
    if (threadIndex() < kPlannedQueues)
        queueShares[threadIndex()] = 0;
    barrier();
    [[unroll]] for (uint queue = 0; queue < kPlannedQueues; ++queue)
        if (amounts[queue] > 0)
            amounts[queue] = atomicAdd(queueShares[queue], amounts[queue]);
    barrier();
    if (threadIndex() < kPlannedQueues)
        queueShares[threadIndex()] = enqueue(threadIndex(), queueShares[threadIndex()]);
    barrier();
    [[unroll]] for (uint queue = 0; queue < kPlannedQueues; ++queue)
        amounts[queue] += queueShares[queue];
}

uint classOf(uint pairs, uint longest) {
    return pairs > longest / 2 ? 0 : pairs > longest / 4 ? 1 : pairs > longest / 16 ? 2 : 3;
}

void main() {
    uint bin = groupIndex() * kThreads + threadIndex();
    bool isBin = bin < totalBins();
    uint count = isBin ? frame.pairsPerBin.at[bin] : 0;

    uvec2 wanted = sumOfParts(kCountedPairs);
    if (bin == 0)
        frame.tallies.at[kWantedPairs] = wanted;

    // Without room for all pairs, every bin keeps the same share of its own.
    uint total = wanted.x;
    if (wanted.y > 0 || total > frame.pairCapacity) {
        total = frame.pairCapacity;
        count = uint(float(count) * (0.9999 * float(total) / wideToFloat(wanted)));
    }
    count += isBin ? kSparePairs : 0;
    total += kSparePairs * totalBins();

    // Runs that saturate only together do not know it, so lists are cut only as far as balance demands.
    uint longestRun = clamp(divideRoundingUp(total, frame.runTarget), frame.minRunLength, frame.maxRunLength);
    uint runCount = isBin ? max(divideRoundingUp(count, longestRun), 1) : 0;
    uint runLength = divideRoundingUp(count, max(runCount, 1));
    uint runClass = classOf(runLength, longestRun);
    bool isLong = count > kBatchPairs;

    uint places[kPlannedQueues];
    places[kPairQueue] = count;
    places[kPartialQueue] = runCount > 1 ? runCount : 0;
    places[kLongListQueue] = uint(isLong);
    places[kBatchQueue] = uint(isBin);
    places[kComposeQueue] = uint(runCount > 1);
    places[kRunQueue] = runCount;
    [[unroll]] for (uint i = 0; i < kRunClasses; ++i)
        places[kRunClassQueue + i] = i == runClass ? runCount : 0;
    reserve(places);
    if (!isBin)
        return;

    uint begin = places[kPairQueue];
    uint end = begin + count;
    frame.lists.at[bin] = uvec4(begin, begin, end, 0) | (isLong ? kInScratch : 0);
    if (isLong)
        frame.longLists.at[places[kLongListQueue]] = bin;

    uint binXy = joinWord(uvec2(bin % frame.binCount.x, bin / frame.binCount.x));
    if (runCount > 1)
        frame.composites.at[places[kComposeQueue]] = uvec4(places[kPartialQueue], runCount, binXy, 0);
    uint firstRun = runClass * frame.runCapacity + places[kRunClassQueue + runClass];
    for (uint run = 0; run < runCount; ++run) {
        uvec2 range = min(begin + uvec2(run, run + 1) * runLength, end);
        frame.runs.at[firstRun + run] =
            uvec4(range, binXy, runCount > 1 ? places[kPartialQueue] + run : kNoPartial);
        if (runCount > 1)
            frame.closedCells.at[places[kPartialQueue] + run] = uvec4(0);
    }
}
