#version 460
// Samples how much of each node is visible, and how much of the picture is covered, once the frame is drawn.
// Each thread takes one sample of a chunk, and one of the surface.

#include "visibility.glsl"

const float kLeastCountedCoverage = 0.1;

void main() {
    uint index = groupIndex() * kThreads + threadIndex();
    uvec2 size = surfaceSize();
    uint samples = frame.eyeCount * size.x * size.y;
    vec4 surface = frame.surface.at[min(index, samples - 1)];
    addUp(kCoveredSamples, uint(index < samples && surface.x > kLeastCountedCoverage));

    if (index / kNodeVisibilitySamples >= frame.candidateCount)
        return;
    uvec4 candidate = frame.candidates.at[index / kNodeVisibilitySamples];
    Span span = frame.spans.at[candidate.x];
    Instance instance = frame.instances.at[span.instance];
    if (candidate.y == kCulled || (instance.flags & kOfNodes) == 0)
        return;
    Chunk chunk = Chunks(span.chunks).at[candidate.y];
    uint count = heldCounts(chunk.counts).x;
    if (count == 0)
        return;

    Level level = Levels(chunk.levels).at[0];
    uint rank = index % kNodeVisibilitySamples * count / kNodeVisibilitySamples;
    vec3 world = toWorld(instance, decodeSplat(instance.flags, level, level.records, rank).position);
    float radius = instance.anchor.w * distance(chunk.low.xyz, chunk.high.xyz) / 2;
    float light = -1;
    for (uint eye = 0; eye < frame.eyeCount; ++eye)
        if (isNearScreen(frame.eyes[eye], world))
            light = max(light, transmittanceTo(frame.eyes[eye], eye, world, kSurfaceMargin * radius));
    if (light >= 0) {
        atomicAdd(frame.nodeVisibility.at[2 * candidate.x], uint(light * kFullLight + 0.5));
        atomicAdd(frame.nodeVisibility.at[2 * candidate.x + 1], 1);
    }
}
