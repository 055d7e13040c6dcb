#version 460
// Cuts one long list into batches that fit the sort's shared memory, each wholly in front of the next.
//
// Batch i should start at rank i * kBatchStride. The list is spread over fine buckets of depth, and the batch
// starts with the bucket that holds that rank. If the bucket starts too long before the rank, it is spread
// again by itself. One workgroup does all this, so none ever waits for another.

#include "buckets.glsl"

const uint kMinBucketBits = 10;
const uint kMaxBucketBits = 12;
const uint kLoadsInFlight = 4;
const uint kSlack = kBatchPairs - kBatchStride;
const uint kNone = ~0u;

layout(buffer_reference, buffer_reference_align = 8) coherent buffer SharedWords2 {
    uvec2 at[];
};

layout(buffer_reference, buffer_reference_align = 4) coherent buffer SharedWords {
    uint at[];
};

shared uint buckets[1u << kMaxBucketBits];
shared uint firstBatch;
shared uint looseBatch;

void syncWorkgroup() {
    groupMemoryBarrier();
    barrier();
}

// Fewer buckets scatter less, and more leave fewer to spread again.
uint bucketBitsFor(uvec2 range) {
    return uint(clamp(findMSB(range.y - range.x) - 4, int(kMinBucketBits), int(kMaxBucketBits)));
}

// A sample is quicker than the true bounds, and better: it misses the stray splats that would stretch them.
Ruler sampleRuler(uvec2 range) {
    resetBounds();
    barrier();
    uint count = range.y - range.x;
    uint offset = min(threadIndex() * max(count / kThreads, 1), count - 1);
    uvec2 pair = SharedWords2(frame.scratch).at[range.x + offset];
    includeInBounds(pair, pair);
    barrier();
    return rulerOver(workgroupBounds());
}

// Counts the pairs of each bucket, or moves them to the places that the buckets hold.
void sweep(uvec2 range, Ruler ruler, bool move) {
    uint shift = uint(max(findMSB(ruler.extent) + 1 - int(bucketBitsFor(range)), 0));
    for (uint first = range.x + threadIndex(); first < range.y; first += kLoadsInFlight * kThreads) {
        uvec2 pairs[kLoadsInFlight];
        [[unroll]] for (uint i = 0; i < kLoadsInFlight; ++i)
            pairs[i] = SharedWords2(frame.scratch).at[min(first + i * kThreads, range.y - 1)];
        [[unroll]] for (uint i = 0; i < kLoadsInFlight; ++i) {
            if (first + i * kThreads < range.y) {
                uint place = atomicAdd(buckets[measure(ruler, pairs[i]) >> shift], 1);
                if (move)
                    SharedWords2(frame.pairs).at[place] = pairs[i];
            }
        }
    }
    barrier();
}

// Moves a range from the scratch buffer to the pairs, bucket by bucket, and leaves the buckets' ends behind.
void spread(uvec2 range) {
    uint share = (1u << bucketBitsFor(range)) / kThreads;
    uint own = threadIndex() * share;
    for (uint i = 0; i < share; ++i)
        buckets[own + i] = 0;
    Ruler ruler = sampleRuler(range);
    sweep(range, ruler, false);

    uint total = 0;
    for (uint i = 0; i < share; ++i)
        total += buckets[own + i];
    uint place = range.x + workgroupExclusiveSum(total);
    for (uint i = 0; i < share; ++i) {
        uint count = buckets[own + i];
        buckets[own + i] = place;
        place += count;
    }
    barrier();
    sweep(range, ruler, true);
}

uvec2 bucketHolding(uint place, uvec2 range) {
    uint bucket = 0;
    for (uint stride = 1u << (bucketBitsFor(range) - 1); stride > 0; stride /= 2)
        if (buckets[bucket + stride - 1] <= place)
            bucket += stride;
    return uvec2(bucket > 0 ? buckets[bucket - 1] : range.x, buckets[bucket]);
}

void main() {
    if (groupIndex() >= queueLength(kLongListQueue))
        return;
    uvec2 list = listedRange(frame.lists.at[frame.longLists.at[groupIndex()]]);
    uint batchCount = divideRoundingUp(list.y - list.x, kBatchStride);
    if (batchCount == 0)
        return;
    if (threadIndex() == 0)
        firstBatch = enqueue(kBatchQueue, batchCount) - totalBins();

    // Until the end, a batch's entry is the bucket that holds its first rank.
    SharedWords2 batches = SharedWords2(frame.batches);
    uvec2 range = list;
    uint settled = 0;
    while (true) {
        spread(range);
        for (uint batch = divideRoundingUp(range.x - list.x, kBatchStride) + threadIndex();
             list.x + batch * kBatchStride < range.y; batch += kThreads)
            batches.at[firstBatch + batch] = bucketHolding(list.x + batch * kBatchStride, range);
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
