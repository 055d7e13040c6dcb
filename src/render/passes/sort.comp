#version 460
// Sorts one batch of pairs in shared memory and writes their slots in order.
//
// This is an interpolation sort. Depths cluster on surfaces, so a coarse histogram comes first, and each of
// its buckets is divided into as many fine ones as it has pairs. That leaves about one pair to a fine bucket,
// and a pair finds its rank by looking at the few that share its own. A radix sort would take four such
// rounds, and more to break ties.

#include "buckets.glsl"

const uint kPairsPerThread = kBatchPairs / kThreads;
const uint kIndexBits = 11; // Enough for kBatchPairs.

shared uint coarse[kThreads]; // A count, and then the first fine bucket beside it, in 16 bits each.

// By turns: the fine buckets, the pairs' marks in the order of those, and the sorted slots.
shared uint words[kBatchPairs + 1];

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
        total += words[bucket];
    uint place = workgroupExclusiveSum(total);
    for (uint bucket = begin; bucket < end; ++bucket) {
        uint pairs = words[bucket];
        words[bucket] = place;
        place += pairs;
    }
}

// Half the size of a pair, and nearly always enough to order two in one bucket.
uint markOf(float coordinate, uint index) {
    return uint(fract(coordinate) * float(1u << 32 - kIndexBits)) << kIndexBits | index;
}

// `place` is where the pair's mark lies, and `span` where those of its fine bucket do.
uint rankOf(uvec2 pair, uint mark, uint place, uvec2 span, uint firstPair) {
    uint rank = span.x;
    for (uint next = span.x + 1; next < span.y; ++next) {
        uint other = words[next - uint(next <= place)];
        bool isBefore = other < mark;
        if ((other ^ mark) >> kIndexBits == 0)
            isBefore = precedes(frame.pairs.at[firstPair + other % (1u << kIndexBits)], pair);
        rank += uint(isBefore);
    }
    return rank;
}

uint indexOf(uint ownPair) {
    return ownPair * kThreads + threadIndex();
}

#define FOR_OWN_PAIRS(i)                                                                                     \
    [[unroll]] for (uint i = 0; i < kPairsPerThread; ++i)                                                    \
        if (indexOf(i) < count)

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
        pairs[i] = frame.pairs.at[batch.x + indexOf(i)];
        words[indexOf(i)] = 0;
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

    uint marks[kPairsPerThread];
    uint bucketsAndArrivals[kPairsPerThread];
    FOR_OWN_PAIRS(i) {
        float coordinate = coordinateOf(ruler, pairs[i]);
        uint bucket = fineBucketAt(coordinate);
        marks[i] = markOf(coordinate, indexOf(i));
        bucketsAndArrivals[i] = joinWord(uvec2(bucket, atomicAdd(words[bucket], 1)));
    }
    barrier();
    sumFineBuckets(count);
    barrier();

    uint spans[kPairsPerThread];
    FOR_OWN_PAIRS(i) {
        uint bucket = splitWord(bucketsAndArrivals[i]).x;
        spans[i] = joinWord(uvec2(words[bucket], words[bucket + 1]));
    }
    barrier();
    uint places[kPairsPerThread];
    FOR_OWN_PAIRS(i) {
        places[i] = splitWord(spans[i]).x + splitWord(bucketsAndArrivals[i]).y;
        words[places[i]] = marks[i];
    }
    barrier();
    FOR_OWN_PAIRS(i) {
        places[i] = rankOf(pairs[i], marks[i], places[i], splitWord(spans[i]), batch.x);
    }
    barrier();

    // By way of shared memory, so that neighbouring threads write neighbouring words.
    FOR_OWN_PAIRS(i) {
        words[places[i]] = pairs[i].y;
    }
    barrier();
    FOR_OWN_PAIRS(i) {
        Words(frame.scratch).at[batch.x + indexOf(i)] = words[indexOf(i)];
    }
}
