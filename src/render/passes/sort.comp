#version 460
// Sorts one batch of pairs in shared memory and writes their entries in order.
//
// This is an interpolation sort. Depths cluster on surfaces, so a coarse histogram comes first, and each of
// its buckets gets fine ones by its share of the pairs. That leaves less than one pair to a fine bucket,
// and a pair finds its rank by looking at the few that share its own. A radix sort would take four such
// rounds, and more to break ties.

#include "buckets.glsl"
#include "tiles.glsl"

layout(constant_id = 6) const uint kClass = 0;

const uint kMostPairs = kPairsPerSortThread * kThreads;
const uint kIndexMask = kMostPairs - 1;

// An odd number keeps neighbouring threads in different banks.
const uint kBucketsPerThread = kPairsPerSortThread + 1;
const uint kFineBuckets = kBucketsPerThread * kThreads;

shared uint coarse[kThreads]; // Each holds a count, and later also a first fine bucket, in 16 bits each.

// This array holds in turn the fine buckets, the pairs' marks in bucket order, and the sorted entries.
shared uint words[kFineBuckets];

// A Scale maps the pairs of a batch onto fractions of 2^32 that never fall along their sorted order. Where
// the keys lie so close together that many are equal, they leave bits over for the slots.
struct Scale {
    uint leastKey;
    uint keyShift;
    uint entryShift;
    uint stretch; // The positions grow by this fraction, so that they fill the range.
};

Scale scaleOver(uint leastKey, uint greatestKey) {
    uint keyShift = 31 - findMSB(greatestKey - leastKey | 1);
    uint entryShift = 31 - findMSB(entryOf(frame.eyeCount * frame.groupCapacity * kGroupSplats, 0, 0) - 1);
    float filled = (float(max(greatestKey - leastKey, 1)) + 1) * float(1u << keyShift) / 4294967296.0;
    return Scale(leastKey, keyShift, entryShift, uint(max(0.999 / filled - 1, 0) * 4294967296.0));
}

uint positionOf(Scale scale, uvec2 pair) {
    // Keys are the bits of positive floats, so the shift is at least 1.
    uint position =
        pair.x - scale.leastKey << scale.keyShift | pair.y << scale.entryShift >> 32 - scale.keyShift;
    uint more;
    uint unused;
    umulExtended(position, scale.stretch, more, unused);
    return position + more;
}

uint coarseBucketAt(uint position) {
    return position >> 32 - findMSB(kThreads);
}

// Returns the position within the coarse bucket, which nearly always orders two pairs in one fine bucket, and
// below it the pair's index.
uint markOf(uint position, uint index) {
    return position * kThreads & ~kIndexMask | index;
}

uint fineBucketAt(uint position) {
    uvec2 countAndFirst = splitWord(coarse[coarseBucketAt(position)]);
    return countAndFirst.y + ((position * kThreads >> 16) * countAndFirst.x >> 16);
}

// Gives each coarse bucket its share of the fine ones, and leaves the last of those empty.
void shareOutBuckets(uint count) {
    uint pairs = coarse[threadIndex()];
    uint before = workgroupExclusiveSum(pairs);
    uint bucketsPerPair = uint(float((kFineBuckets - 2) << 16) / float(count)); // It has 16 bits of fraction.
    uvec2 range = uvec2(before, before + pairs) * bucketsPerPair >> 16;
    coarse[threadIndex()] = joinWord(uvec2(range.y - range.x, range.x));
}

// Turns the counts of the fine buckets into their first places.
void sumFineBuckets() {
    uint first = threadIndex() * kBucketsPerThread;
    uint counts[kBucketsPerThread];
    uint total = 0;
    [[unroll]] for (uint i = 0; i < kBucketsPerThread; ++i) {
        counts[i] = words[first + i];
        total += counts[i];
    }
    uint place = workgroupExclusiveSum(total);
    [[unroll]] for (uint i = 0; i < kBucketsPerThread; ++i) {
        words[first + i] = place;
        place += counts[i];
    }
}

// `place` is where the pair's mark lies, and `span` where those of its fine bucket do.
uint rankOf(uint mark, uint place, uvec2 span, uint firstPair) {
    uint rank = span.x;
    for (uint next = span.x + 1; next < span.y; ++next) {
        uint other = words[next - uint(next <= place)];
        bool isBefore = other < mark;
        if ((other ^ mark) <= kIndexMask)
            isBefore = precedes(frame.pairs.at[firstPair + (other & kIndexMask)],
                                frame.pairs.at[firstPair + (mark & kIndexMask)]);
        rank += uint(isBefore);
    }
    return rank;
}

uint indexOf(uint ownPair) {
    return ownPair * kThreads + threadIndex();
}

#define FOR_OWN_PAIRS(i)                                                                                     \
    [[unroll]] for (uint i = 0; i < kPairsPerSortThread; ++i)                                                \
        if (indexOf(i) < count)

void main() {
    bool isPiece = kClass == kLongClass;
    if (groupIndex() >= queueLength(isPiece ? kBatchQueue : kListQueue + kClass))
        return;
    uvec2 batch = isPiece ? frame.batches.at[groupIndex()] : listedRange(listOfClass(kClass, groupIndex()));
    uint count = batch.y - batch.x;
    if (count == 0)
        return;

    Words2 own = Words2(offsetAddress(uvec2(frame.pairs), 8 * (batch.x + threadIndex())));
    uvec2 pairs[kPairsPerSortThread];
    FOR_OWN_PAIRS(i) {
        pairs[i] = own.at[i * kThreads];
    }
    [[unroll]] for (uint i = 0; i < kBucketsPerThread; ++i)
        words[indexOf(i)] = 0;
    coarse[threadIndex()] = 0;
    resetBounds();
    barrier();

    uvec2 keys = uvec2(~0u, 0);
    FOR_OWN_PAIRS(i) {
        keys = uvec2(min(keys.x, pairs[i].x), max(keys.y, pairs[i].x));
    }
    includeInBounds(keys.x, keys.y);
    barrier();

    uint one = oneFor(keys.x);
    Scale scale = scaleOver(workgroupBounds().x, workgroupBounds().z);
    uint positions[kPairsPerSortThread];
    FOR_OWN_PAIRS(i) {
        positions[i] = positionOf(scale, pairs[i]);
        atomicAdd(coarse[coarseBucketAt(positions[i])], 1);
    }
    barrier();
    shareOutBuckets(count);
    barrier();

    uint marks[kPairsPerSortThread];
    uint bucketsAndArrivals[kPairsPerSortThread];
    FOR_OWN_PAIRS(i) {
        uint bucket = fineBucketAt(positions[i]);
        marks[i] = markOf(positions[i], indexOf(i));
        bucketsAndArrivals[i] = joinWord(uvec2(bucket, atomicAdd(words[bucket], one)));
    }
    barrier();
    sumFineBuckets();
    barrier();

    uint spans[kPairsPerSortThread];
    FOR_OWN_PAIRS(i) {
        uint bucket = splitWord(bucketsAndArrivals[i]).x;
        spans[i] = joinWord(uvec2(words[bucket], words[bucket + 1]));
    }
    barrier();
    uint places[kPairsPerSortThread];
    FOR_OWN_PAIRS(i) {
        places[i] = splitWord(spans[i]).x + splitWord(bucketsAndArrivals[i]).y;
        words[places[i]] = marks[i];
    }
    barrier();
    FOR_OWN_PAIRS(i) {
        places[i] = rankOf(marks[i], places[i], splitWord(spans[i]), batch.x);
    }
    barrier();

    // The entries go through shared memory, so that neighbouring threads write neighbouring words.
    FOR_OWN_PAIRS(i) {
        words[places[i]] = pairs[i].y;
    }
    barrier();
    Words sorted = Words(
        offsetAddress(uvec2(sortedEntries(isPiece ? kInScratch : batch.x)), 4 * (batch.x + threadIndex())));
    FOR_OWN_PAIRS(i) {
        sorted.at[i * kThreads] = words[indexOf(i)];
    }
}
