// What a view remembers from one frame to the next.

#include "cut.glsl"

Span spanOf(uint candidate) {
    uint low = 0;
    uint high = frame.spanCount;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (frame.spans.at[middle].firstCandidate <= candidate)
            low = middle;
        else
            high = middle;
    }
    return frame.spans.at[low];
}

const uint kFirstChunkHistory = 2;

// Has kNoCut unless the chunk was in view in the last frame.
uvec4 lastHistory(Span span, Instance instance, Chunk chunk, uint chunkIndex) {
    uvec4 history = frame.histories.at[kFirstChunkHistory + instance.firstHistory + chunkIndex];
    if (history.x != frame.number - 1 + span.salt || !hasFlag(kFollowsOn))
        return uvec4(0, 0, kNoCut);
    // Pages may have gone, a stamp could match by chance, and no cut may reach past its records.
    Cut cut = unpackCut(history.zw);
    uvec3 counts = heldCounts(chunk.counts);
    bool isSound = max(cut.level, cut.oldLevel) < 3 && cut.count <= counts[min(cut.level, 2)] &&
                   cut.oldCount <= counts[min(cut.oldLevel, 2)] &&
                   cut.shortfall <= min(cut.count, 1) * (kStepsPerSplat - 1);
    return isSound ? history : uvec4(0, 0, kNoCut);
}

void keepHistory(uint candidate, uint chunkIndex, float visibility, Cut cut) {
    Span span = spanOf(candidate);
    frame.histories.at[kFirstChunkHistory + frame.instances.at[span.instance].firstHistory + chunkIndex] =
        uvec4(frame.number + span.salt, floatBitsToUint(visibility), packCut(cut));
}

float lastCap() {
    return uintBitsToFloat(frame.histories.at[(frame.number + 1) % 2].x);
}

void keepCap(float cap) {
    frame.histories.at[frame.number % 2] = uvec4(floatBitsToUint(cap));
}
