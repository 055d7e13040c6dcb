// Every pass of a frame builds on these declarations.

#ifndef STIPPLE_FRAME_GLSL
#define STIPPLE_FRAME_GLSL

#include "pass.glsl"

layout(binding = 0) uniform FrameBlock {
    Frame frame;
};

// Constant 0 is the workgroup's size, and these are fields of Tuning.
layout(constant_id = 1) const uint kBinWidth = 32;
layout(constant_id = 2) const uint kBinHeight = 32;
layout(constant_id = 3) const uint kCellWidth = 2;
layout(constant_id = 4) const uint kCellHeight = 2;

// The pass is compiled for these flags alone. Any further constants are the pass's own.
layout(constant_id = 5) const uint kPossibleFlags = ~0u;

const float kLog2MinAlpha = -7.99435344; // This is log2(1/255). Anything fainter adds nothing.
const float kMaxAlpha = 0.99;

// kEndless stands in for infinity, which shaders need not keep.
const float kEndless = 1e30;

const uint kCulled = ~0u;
const uint kNoPartial = ~0u;

// This bit is set in the places of a long list, which is filled into Frame::scratch.
const uint kInScratch = 1u << 31;

bool hasFlag(uint flag) {
    return (frame.flags & flag & kPossibleFlags) != 0;
}

// NVIDIA's compiler first asks whether the threads of a subgroup that add a constant share the counter, which
// costs more than it saves. It cannot tell that this is always 1.
uint oneFor(uint key) {
    return min(key, 1);
}

// Has at least `count` workgroups dispatched.
void lengthenQueue(Queues queues, uint queue, uint count) {
    atomicMax(queues.at[queue].groupsX, min(count, kGroupsPerRow));
    atomicMax(queues.at[queue].groupsY, divideRoundingUp(count, kGroupsPerRow));
}

// Adds `amount` items to a queue and returns the place of the first.
uint enqueue(uint queue, uint amount) {
    uint first = atomicAdd(frame.queues.at[queue].count, amount);
    lengthenQueue(frame.queues, queue, first + amount);
    return first;
}

uint enqueueGroups(uint count) {
    enqueue(kEyeGroupQueue, count * frame.eyeCount);
    return enqueue(kGroupQueue, count);
}

uint queueLength(uint queue) {
    return frame.queues.at[queue].count;
}

void addToTally(uint tally, uint amount) {
    Words halves = Words(frame.tallies);
    if (amount > 0 && atomicAdd(halves.at[2 * tally], amount) > ~amount)
        atomicAdd(halves.at[2 * tally + 1], 1);
}

// To learn of a carry, a workgroup must wait for its atomic before it can end. So where a million groups may
// add to a tally, the low and the high bits of their amounts are summed apart.
const uint kLowPartBits = 12;

void countInParts(uint tally, uint amount) {
    Words halves = Words(frame.tallies);
    atomicAdd(halves.at[2 * tally], amount % (1u << kLowPartBits));
    if (amount >> kLowPartBits > 0)
        atomicAdd(halves.at[2 * tally + 1], amount >> kLowPartBits);
}

// Returns the low word of the sum, then the high one.
uvec2 sumOfParts(uint tally) {
    uvec2 parts = frame.tallies.at[tally];
    uint low = parts.x + (parts.y << kLowPartBits);
    return uvec2(low, (parts.y >> 32 - kLowPartBits) + uint(low < parts.x));
}

// Returns how many samples of Frame::surface an eye has, across and down.
uvec2 surfaceSize() {
    return (frame.imageSize + kSurfaceSpacing - 1) / kSurfaceSpacing;
}

// Every thread of a subgroup must call this.
void addUp(uint tally, uint amount) {
    uint sum = subgroupAdd(amount);
    if (subgroupElect())
        addToTally(tally, sum);
}

// Returns the tally, clamped to 32 bits.
uint tallyOf(uint tally) {
    uvec2 halves = frame.tallies.at[tally];
    return halves.y > 0 ? ~0u : halves.x;
}

float wideToFloat(uvec2 halves) {
    return float(halves.y) * 4294967296.0 + float(halves.x);
}

float tallyAsFloat(uint tally) {
    return wideToFloat(frame.tallies.at[tally]);
}

// Returns where a bin's pairs begin and end, once they are all listed. Its room may be a little more, or too
// little.
uvec2 listedRange(uvec4 list) {
    return uvec2(list.x, min(list.y, list.z)) & ~kInScratch;
}

// A short list is sorted where it lies, into the first half of its pairs' words, and a long one into the
// scratch buffer. The result gives the list's entries by their places. `begin` is as in Frame::lists.
Words sortedEntries(uint begin) {
    return Words((begin & kInScratch) != 0 ? uvec2(frame.scratch)
                                           : offsetAddress(uvec2(frame.pairs), 4 * begin));
}

// The splat is visible where u^2 + v^2 is less than the result.
float squaredRadiusOf(Projected splat) {
    return unpackHalf2x16(splat.appearance.z).y - kLog2MinAlpha;
}

uint binsPerEye() {
    return frame.binCount.x * frame.binCount.y;
}

uint totalBins() {
    return frame.eyeCount * binsPerEye();
}

uint pixelIndex(uint eye, uvec2 position) {
    return (eye * frame.imageSize.y + position.y) * frame.imageSize.x + position.x;
}

vec3 applyRows(vec4 x, vec4 y, vec4 z, vec3 point) {
    return vec3(dot(x, vec4(point, 1)), dot(y, vec4(point, 1)), dot(z, vec4(point, 1)));
}

vec3 toWorld(Instance instance, vec3 position) {
    return applyRows(instance.toWorldX, instance.toWorldY, instance.toWorldZ, position - instance.anchor.xyz);
}

vec3 toCamera(Viewpoint eye, vec3 world) {
    return applyRows(eye.toCameraX, eye.toCameraY, eye.toCameraZ, world);
}

// Returns the pixel coordinates of a point in the camera's frame. The first pixel reaches from 0 to 1.
vec2 toPixels(Viewpoint eye, vec3 point) {
    return (hasFlag(kOrthographic) ? point.xy : point.xy / point.z) * eye.lens.xy + eye.lens.zw;
}

#endif
