#version 460
// Gives each bin room for its list, and queues the work of the later passes. Each thread takes one bin.
//
// Where a list lies and the order of the queues vary from frame to frame; the picture depends on neither.

#include "limits.glsl"

// Only the classes of short lists in this range are in use.
layout(constant_id = 6) const uint kLeastClass = 0;
layout(constant_id = 7) const uint kGreatestClass = 0;

// Each entry holds what the workgroup adds to a queue, and then where that starts.
shared uint queueShares[kPlannedQueues];

// Returns the place of the first item among the workgroup's.
uint reserve(uint queue, uint amount) {
    return amount > 0 ? atomicAdd(queueShares[queue], amount) : 0;
}

// The first few classes are narrow, since the long runs decide when the pass ends.
uint runClassOf(uint pairs, uint longest) {
    float octaves = log2(float(longest) / float(max(pairs, 1)));
    return uint(clamp(octaves + 2 * min(octaves, 1), 0, kRunClasses - 1));
}

uint listClassOf(uint pairs) {
    uint fitting = findMSB((max(pairs, 1) - 1) / kShortestClassPairs) + 1;
    return fitting > kGreatestClass ? kLongClass + uint(pairs >= kVastPairs) : max(fitting, kLeastClass);
}

void main() {
    if (threadIndex() < kPlannedQueues)
        queueShares[threadIndex()] = 0;
    uint bin = groupIndex() * kThreads + threadIndex();
    uvec2 at = uvec2(bin % frame.binCount.x, bin / frame.binCount.x);
    bool isBin = bin < totalBins();
    // A second sweep leaves the other bins alone, and puts its lists behind those of the first.
    uint firstPair = 0;
    if (frame.sweep > 0) {
        isBin = isBin && limitOf(at.y / frame.binCount.y, uvec2(at.x, at.y % frame.binCount.y)) != 0;
        addUp(kRepairedBins, uint(isBin));
        firstPair = frame.otherQueues.at[kPairQueue].count;
    }
    uint count = isBin ? frame.pairsPerBin.at[bin] : 0;

    uvec2 wanted = sumOfParts(kCountedPairs + frame.sweep);
    if (bin == 0)
        frame.tallies.at[kWantedPairs + frame.sweep] = wanted;

    // Without room for all pairs, every bin keeps the same share of its own.
    uint room = frame.pairCapacity + frame.sweep * kSparePairs * totalBins() - firstPair;
    uint total = wanted.x;
    if (wanted.y > 0 || total > room) {
        total = room;
        count = uint(float(count) * (0.9999 * float(total) / wideToFloat(wanted)));
    }
    count += isBin ? kSparePairs : 0;
    total += kSparePairs * totalBins();

    // Runs that saturate only together do not know it, so lists are cut only as far as balance demands.
    uint longestRun = clamp(divideRoundingUp(total, frame.runTarget), frame.minRunLength, frame.maxRunLength);
    uint runCount = isBin ? max(divideRoundingUp(count, longestRun), 1) : 0;
    uint runLength = divideRoundingUp(count, max(runCount, 1));
    uint runClass = runClassOf(runLength, longestRun);
    uint listClass = listClassOf(count);
    bool isLong = listClass >= kLongClass;

    barrier();
    uint begin = reserve(kPairQueue, count);
    uint firstPartial = reserve(kPartialQueue, runCount > 1 ? runCount : 0);
    uint inClass = reserve(kListQueue + listClass, uint(isBin));
    uint firstBatch = reserve(kBatchQueue, isLong ? divideRoundingUp(count, kBatchStride) : 0);
    uint firstRun = reserve(kRunClassQueue + runClass, runCount);
    reserve(kTileQueue, kTilesPerBin * runCount);
    barrier();
    if (threadIndex() < kPlannedQueues)
        queueShares[threadIndex()] = enqueue(threadIndex(), queueShares[threadIndex()]);
    barrier();
    if (!isBin)
        return;
    begin += firstPair + queueShares[kPairQueue];
    firstPartial += queueShares[kPartialQueue];
    firstRun += runClass * frame.runCapacity + queueShares[kRunClassQueue + runClass];

    frame.pairsPerBin.at[bin] = 0; // The second sweep counts here again.
    frame.saturations.at[bin] = 0;
    uint end = begin + count;
    frame.lists.at[bin] =
        uvec4(uvec3(begin, begin, end) | (isLong ? kInScratch : 0), firstBatch + queueShares[kBatchQueue]);
    frame.listsByClass.at[listClass * totalBins() + queueShares[kListQueue + listClass] + inClass] = bin;

    uint binXy = joinWord(at);
    if (runCount > 1)
        frame.endedRuns.at[firstPartial] = uvec4(0);
    for (uint run = 0; run < runCount; ++run) {
        uvec2 range = min(begin + uvec2(run, run + 1) * runLength, end);
        frame.runs.at[firstRun + run] = uvec4(range, binXy, runCount > 1 ? firstPartial + run : kNoPartial);
        if (runCount > 1) {
            frame.closedCells.at[firstPartial + run] = uvec4(0);
            frame.siblings.at[firstPartial + run] = uvec2(firstPartial, runCount);
            frame.partialSaturations.at[firstPartial + run] = uvec4(0);
        }
    }
}
