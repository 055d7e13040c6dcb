#version 460
// Tests every chunk of every instance against the view. One thread a chunk.

#include "frame.glsl"

uint instanceOf(uint chunk) {
    uint low = 0;
    uint high = frame.instanceCount;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (frame.instances.at[middle].firstChunk <= chunk)
            low = middle;
        else
            high = middle;
    }
    return low;
}

// The greatest value of dot(normal, centre) over a chunk's centres, in the camera's frame.
float support(Instance instance, Chunk chunk, vec3 normal) {
    vec4 plane =
        normal.x * instance.toCameraX + normal.y * instance.toCameraY + normal.z * instance.toCameraZ;
    vec3 corner = mix(chunk.low.xyz, chunk.high.xyz, greaterThan(plane.xyz, vec3(0)));
    return dot(plane, vec4(corner - instance.anchor.xyz, 1));
}

// A splat's ellipse is the image of its ellipsoid under the Jacobian, not under the true projection, so
// padding the box would lose splats at wide angles. But a sphere of radius r at depth z reaches at most
// f r sqrt(1 + slope^2) / z pixels from its centre, which makes "touches the screen" linear in the centre.
bool isVisible(Instance instance, Chunk chunk) {
    if (support(instance, chunk, vec3(0, 0, 1)) < 0.999 * frame.nearPlane)
        return false;

    float filterReach = 1 + 6 * sqrt(instance.filterVariance);
    vec2 first = (-filterReach - frame.lens.zw) / frame.lens.xy;
    vec2 last = (vec2(frame.imageSize) + filterReach - frame.lens.zw) / frame.lens.xy;
    vec2 reach = vec2(chunk.low.w * instance.anchor.w);

    if (hasFlag(kOrthographic)) {
        vec2 high = vec2(support(instance, chunk, vec3(1, 0, 0)), support(instance, chunk, vec3(0, 1, 0)));
        vec2 low = -vec2(support(instance, chunk, vec3(-1, 0, 0)), support(instance, chunk, vec3(0, -1, 0)));
        return all(greaterThanEqual(high + reach, first)) && all(lessThanEqual(low - reach, last));
    }
    vec2 slope = max(abs(frame.slopeRange.xy), abs(frame.slopeRange.zw));
    reach *= sqrt(1 + slope * slope);
    return support(instance, chunk, vec3(1, 0, -first.x)) >= -reach.x &&
           support(instance, chunk, vec3(-1, 0, last.x)) >= -reach.x &&
           support(instance, chunk, vec3(0, 1, -first.y)) >= -reach.y &&
           support(instance, chunk, vec3(0, -1, last.y)) >= -reach.y;
}

void main() {
    if (groupIndex() * kThreads >= frame.chunkCount)
        return;
    uint index = groupIndex() * kThreads + threadIndex();
    uint owner = 0;
    bool visible = false;
    if (index < frame.chunkCount) {
        owner = instanceOf(index);
        Instance instance = frame.instances.at[owner];
        visible = isVisible(instance, Chunks(instance.chunks).at[index - instance.firstChunk]);
    }

    uint rank = workgroupExclusiveSum(uint(visible));
    if (index < frame.chunkCount)
        frame.culled.at[index] = uvec2(owner, visible ? rank : kCulled);
    if (threadIndex() == kThreads - 1)
        frame.culledPerGroup.at[groupIndex()] = rank + uint(visible);
}
