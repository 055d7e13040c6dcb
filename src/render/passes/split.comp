#version 460
// Cuts one long list into batches that fit the sort's shared memory, each wholly in front of the next.
//
// Batch i should start at rank i * kBatchStride. The list is spread over fine buckets of depth, and the batch
// starts with the bucket that holds that rank. If the bucket starts too long before the rank, it is spread
// again by itself. One workgroup does all this, so none ever waits for another.

#include "buckets.glsl"
#include "coherent.glsl"

layout(constant_id = 6) const bool kIsVast = false;
layout(constant_id = 7) const uint kVastBucketBits = 12;

const uint kMinBucketBits = 10;
const uint kMaxBucketBits = kIsVast ? kVastBucketBits : kMinBucketBits;
const uint kLoadsInFlight = 4;
const uint kSlack = kBatchPairs - kBatchStride;
const uint kClass = kLongClass + uint(kIsVast);
const uint kNone = ~0u;

// Depths cluster on surfaces. In a vast range, each region of depth gets buckets by its share of a
// sample, which costs less than spreading the crowded ones again.
const uint kRegionBits = 8;
const uint kRegions = 1u << kRegionBits;

// This bit is set in a bucket that writes its pairs through another.
const uint kFollows = 1u << 31;

shared uint buckets[1u << kMaxBucketBits];
shared uint regions[kRegions]; // Each holds a first bucket and a count, in 16 bits each.
shared uint looseBatch;

uint firstBatch;

void syncWorkgroup() {
    groupMemoryBarrier();
    barrier();
}

bool isEvened(uvec2 range) {
    return kIsVast && range.y - range.x >= kVastPairs;
}

// Fewer buckets cost less, and more leave fewer to spread again.
uint bucketBitsFor(uvec2 range) {
    return isEvened(range) ? kMaxBucketBits : kMinBucketBits;
}

// Returns the pair's position along the ruler, as a fraction of 2^32.
uint positionOf(Ruler ruler, uvec2 pair) {
    return measure(ruler, pair) << 31 - findMSB(ruler.extent | 1);
}

// `position` is that of this thread's sample.
void shareOutBuckets(uint position) {
    atomicAdd(regions[position >> 32 - kRegionBits], ((1u << kMaxBucketBits) - kRegions) / kThreads);
    barrier();
    uint share = threadIndex() < kRegions ? regions[threadIndex()] + 1 : 0;
    uint first = workgroupExclusiveSum(share);
    if (threadIndex() < kRegions)
        regions[threadIndex()] = joinWord(uvec2(first, share));
    barrier();
}

// A sample is quicker than the true bounds, and better: it misses the stray splats that would stretch them.
Ruler sampleRuler(uvec2 range) {
    resetBounds();
    if (kIsVast && threadIndex() < kRegions)
        regions[threadIndex()] = 0;
    barrier();
    uint count = range.y - range.x;
    uint offset = min(threadIndex() * max(count / kThreads, 1), count - 1);
    uvec2 pair = SharedWords2(frame.scratch).at[range.x + offset];
    includeInBounds(pair, pair);
    barrier();
    Ruler ruler = rulerOver(workgroupBounds());
    if (isEvened(range))
        shareOutBuckets(positionOf(ruler, pair));
    return ruler;
}

uint bucketOf(uvec2 range, Ruler ruler, uvec2 pair) {
    uint position = positionOf(ruler, pair);
    if (!isEvened(range))
        return position >> 32 - kMinBucketBits;
    uvec2 firstAndShare = splitWord(regions[position >> 32 - kRegionBits]);
    return firstAndShare.x + ((position << kRegionBits >> 16) * firstAndShare.y >> 16);
}

// Counts the pairs of each bucket, or moves them to the places that the buckets hold.
void sweep(uvec2 range, Ruler ruler, bool move) {
    for (uint first = range.x + threadIndex(); first < range.y; first += kLoadsInFlight * kThreads) {
        uvec2 pairs[kLoadsInFlight];
        [[unroll]] for (uint i = 0; i < kLoadsInFlight; ++i)
            pairs[i] = SharedWords2(frame.scratch).at[min(first + i * kThreads, range.y - 1)];
        [[unroll]] for (uint i = 0; i < kLoadsInFlight; ++i) {
            if (first + i * kThreads < range.y) {
                uint bucket = bucketOf(range, ruler, pairs[i]);
                if (move) {
                    uint leader = buckets[bucket];
                    bucket = (leader & kFollows) != 0 ? leader & ~kFollows : bucket;
                }
                uint place = atomicAdd(buckets[bucket], move ? oneFor(pairs[i].x) : 1);
                if (move)
                    SharedWords2(frame.pairs).at[place] = pairs[i];
            }
        }
    }
    barrier();
}

// Turns the counts of a thread's own buckets into their first places, and returns the places that they span.
uvec2 sumBuckets(uvec2 range, uvec2 own) {
    uint total = 0;
    for (uint bucket = own.x; bucket < own.y; ++bucket)
        total += buckets[bucket];
    uvec2 places = uvec2(range.x + workgroupExclusiveSum(total));
    for (uint bucket = own.x; bucket < own.y; ++bucket) {
        uint count = buckets[bucket];
        buckets[bucket] = places.y;
        places.y += count;
    }
    barrier();
    return places;
}

uint bucketHolding(uint place, uvec2 range) {
    uint bucket = 0;
    for (uint stride = 1u << (bucketBitsFor(range) - 1); stride > 0; stride /= 2)
        if (buckets[bucket + stride] <= place)
            bucket += stride;
    return bucket;
}

// Returns the first rank, from `place` on, at which a batch should start.
uint nextCut(uint place, uvec2 list) {
    return list.x + divideRoundingUp(place - list.x, kBatchStride) * kBatchStride;
}

// Until the end of the pass, a batch's entry is the bucket that holds its first rank.
void noteCuts(uvec2 range, uvec2 list) {
    for (uint cut = nextCut(range.x, list) + threadIndex() * kBatchStride; cut < range.y;
         cut += kThreads * kBatchStride) {
        uint bucket = bucketHolding(cut, range);
        uint end = bucket + 1 < 1u << bucketBitsFor(range) ? buckets[bucket + 1] : range.y;
        SharedWords2(frame.batches).at[firstBatch + (cut - list.x) / kBatchStride] =
            uvec2(buckets[bucket], end);
    }
}

// The buckets between two cuts go to one batch in any order. As one they fill whole lines of the cache.
void mergeBuckets(uvec2 range, uvec2 list, uvec2 own, uvec2 places) {
    uint cut = nextCut(places.x, list);
    uint leader = cut >= range.x + kBatchStride ? bucketHolding(cut - kBatchStride, range) + 1 : 0;
    barrier();
    for (uint bucket = own.x; bucket < own.y; ++bucket) {
        uint end = bucket + 1 < own.y ? buckets[bucket + 1] : places.y;
        if (end > cut) {
            leader = bucket + 1;
            cut = nextCut(end, list);
        } else if (leader != bucket) {
            buckets[bucket] = kFollows | leader;
        }
    }
    barrier();
}

// Moves a range of the list from the scratch buffer to the pairs.
void spread(uvec2 range, uvec2 list) {
    uvec2 own = (threadIndex() + uvec2(0, 1)) * ((1u << bucketBitsFor(range)) / kThreads);
    for (uint bucket = own.x; bucket < own.y; ++bucket)
        buckets[bucket] = 0;
    Ruler ruler = sampleRuler(range);
    sweep(range, ruler, false);
    uvec2 places = sumBuckets(range, own);
    noteCuts(range, list);
    mergeBuckets(range, list, own, places);
    sweep(range, ruler, true);
}

void main() {
    if (groupIndex() >= queueLength(kListQueue + kClass))
        return;
    uvec4 planned = listOfClass(kClass, groupIndex());
    uvec2 list = listedRange(planned);
    uint batchCount = divideRoundingUp(list.y - list.x, kBatchStride);
    firstBatch = planned.w;

    // Batches were planned for all of the list's room, which it need not fill.
    SharedWords2 batches = SharedWords2(frame.batches);
    uint plannedCount = divideRoundingUp(planned.z - planned.x, kBatchStride);
    for (uint batch = batchCount + threadIndex(); batch < plannedCount; batch += kThreads)
        batches.at[firstBatch + batch] = uvec2(0);
    if (batchCount == 0)
        return;

    uvec2 range = list;
    uint settled = 0;
    while (true) {
        spread(range, list);
        if (threadIndex() == 0)
            looseBatch = kNone;
        syncWorkgroup();

        for (uint batch = settled + threadIndex(); batch < batchCount; batch += kThreads)
            if (list.x + batch * kBatchStride - batches.at[firstBatch + batch].x > kSlack)
                atomicMin(looseBatch, batch);
        barrier();
        settled = min(looseBatch, batchCount - 1);
        if (looseBatch == kNone)
            break;

        range = batches.at[firstBatch + settled];
        for (uint place = range.x + threadIndex(); place < range.y; place += kThreads)
            SharedWords2(frame.scratch).at[place] = SharedWords2(frame.pairs).at[place];
        syncWorkgroup();
    }

    SharedWords ends = SharedWords(frame.batches);
    for (uint batch = threadIndex(); batch < batchCount; batch += kThreads)
        ends.at[2 * (firstBatch + batch) + 1] =
            batch + 1 < batchCount ? ends.at[2 * (firstBatch + batch + 1)] : list.y;
}
