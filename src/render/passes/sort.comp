#version 460
// Sorts one batch of pairs in shared memory and writes their slots in order.
//
// This is an interpolation sort. Depths cluster on surfaces, so a coarse histogram comes first, and each of
// its buckets is divided into as many fine ones as it has pairs. That leaves about one pair to a fine bucket,
// and a pair finds its rank by looking at the few that share its own. A radix sort would take four such
// rounds, and more to break ties.

#include "buckets.glsl"

const uint kPairsPerThread = kBatchPairs / kThreads;

shared uint coarse[kThreads]; // A count, and then the first fine bucket beside it, in 16 bits each.
shared uint fine[kBatchPairs + 1];
shared uvec2 grouped[kBatchPairs];

// The whole part is the coarse bucket.
float coordinateOf(Ruler ruler, uvec2 pair) {
    precise float coordinate =
        float(measure(ruler, pair)) * ((float(kThreads) - 0.01) / float(max(ruler.extent, 1)));
    return coordinate;
}

uint fineBucketAt(float coordinate) {
    uvec2 countAndFirst = splitWord(coarse[uint(coordinate)]);
    return countAndFirst.y + min(uint(fract(coordinate) * float(countAndFirst.x)), countAndFirst.x - 1);
}

// Turns the counts of the fine buckets into their first places.
void sumFineBuckets(uint count) {
    // An odd share keeps neighbouring threads in different banks.
    uint share = divideRoundingUp(count + 1, kThreads) | 1;
    uint begin = threadIndex() * share;
    uint end = min(begin + share, count + 1);
    uint total = 0;
    for (uint bucket = begin; bucket < end; ++bucket)
        total += fine[bucket];
    uint place = workgroupExclusiveSum(total);
    for (uint bucket = begin; bucket < end; ++bucket) {
        uint pairs = fine[bucket];
        fine[bucket] = place;
        place += pairs;
    }
}

#define FOR_OWN_PAIRS(i)                                                                                     \
    [[unroll]] for (uint i = 0; i < kPairsPerThread; ++i)                                                    \
        if (i * kThreads + threadIndex() < count)

// A short list is a batch as it stands.
uvec2 ownBatch() {
    if (groupIndex() >= totalBins())
        return groupIndex() < queueLength(kBatchQueue) ? frame.batches.at[groupIndex() - totalBins()]
                                                       : uvec2(0);
    uvec4 list = frame.lists.at[groupIndex()];
    return (list.x & kInScratch) == 0 ? listedRange(list) : uvec2(0);
}

void main() {
    uvec2 batch = ownBatch();
    uint count = batch.y - batch.x;
    if (count == 0)
        return;

    uvec2 pairs[kPairsPerThread];
    FOR_OWN_PAIRS(i) {
        pairs[i] = frame.pairs.at[batch.x + i * kThreads + threadIndex()];
        fine[i * kThreads + threadIndex()] = 0;
    }
    coarse[threadIndex()] = 0;
    resetBounds();
    barrier();

    uvec4 bounds = uvec4(~0u, ~0u, 0, 0);
    FOR_OWN_PAIRS(i) {
        bounds = uvec4(min(bounds.xy, pairs[i]), max(bounds.zw, pairs[i]));
    }
    includeInBounds(bounds.xy, bounds.zw);
    barrier();

    Ruler ruler = rulerOver(workgroupBounds());
    FOR_OWN_PAIRS(i) {
        atomicAdd(coarse[uint(coordinateOf(ruler, pairs[i]))], 1);
    }
    barrier();
    uint coarseCount = coarse[threadIndex()];
    coarse[threadIndex()] = joinWord(uvec2(coarseCount, workgroupExclusiveSum(coarseCount)));
    barrier();

    uint bucketsAndArrivals[kPairsPerThread];
    FOR_OWN_PAIRS(i) {
        uint bucket = fineBucketAt(coordinateOf(ruler, pairs[i]));
        bucketsAndArrivals[i] = joinWord(uvec2(bucket, atomicAdd(fine[bucket], 1)));
    }
    barrier();
    sumFineBuckets(count);
    barrier();

    FOR_OWN_PAIRS(i) {
        uvec2 bucketAndArrival = splitWord(bucketsAndArrivals[i]);
        grouped[fine[bucketAndArrival.x] + bucketAndArrival.y] = pairs[i];
    }
    barrier();

    // Threads now take the pairs in grouped order, so that neighbours read and write neighbouring words.
    for (uint place = threadIndex(); place < count; place += kThreads) {
        uvec2 pair = grouped[place];
        uint bucket = fineBucketAt(coordinateOf(ruler, pair));
        uint rank = fine[bucket];
        uint end = fine[bucket + 1];
        for (uint other = rank; other < end; ++other)
            rank += uint(precedes(grouped[other], pair));
        Words(frame.scratch).at[batch.x + rank] = pair.y;
    }
}
