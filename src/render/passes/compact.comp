#version 460
// Lists the chunks that passed the cull, in their original order. A splat's slot follows from this list and
// breaks ties in depth, so an atomic counter here would make frames differ from one run to the next.

#include "frame.glsl"

shared uint earlierSurvivors;

void main() {
    uint group = groupIndex();
    if (group * kThreads >= frame.chunkCount)
        return;

    uint share = 0;
    for (uint earlier = threadIndex(); earlier < group; earlier += kThreads)
        share += frame.culledPerGroup.at[earlier];
    uint before = workgroupExclusiveSum(share);
    if (threadIndex() == kThreads - 1)
        earlierSurvivors = before + share;
    barrier();

    uint index = group * kThreads + threadIndex();
    if (index >= frame.chunkCount)
        return;
    if (index == frame.chunkCount - 1) {
        uint survivors = earlierSurvivors + frame.culledPerGroup.at[group];
        frame.tallies.at[kWantedChunks] = survivors;
        enqueue(kChunkQueue, min(survivors, frame.chunkCapacity));
    }

    uvec2 verdict = frame.culled.at[index];
    if (verdict.y == kCulled)
        return;
    Instance instance = frame.instances.at[verdict.x];
    Chunk chunk = Chunks(instance.chunks).at[index - instance.firstChunk];
    uint count = uint(chunk.high.w);
    uint place = earlierSurvivors + verdict.y;
    if (place < frame.chunkCapacity)
        frame.visibleChunks.at[place] = VisibleChunk(chunk.records, chunk.sh, uvec4(verdict.x, count, 0, 0));
    else
        atomicAdd(frame.tallies.at[kDroppedSplats], count);
}
