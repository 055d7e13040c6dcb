// What every pass starts with.

#ifndef STIPPLE_FRAME_GLSL
#define STIPPLE_FRAME_GLSL

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

// Mesa 22 miscompiles reads of both .xyz and .w through a buffer reference, so every pass loads whole vectors
// into locals. It also cuts loops short after 65,535 iterations in all, which bounds a thread's work.

layout(local_size_x_id = 0) in;

#include "gpu/workgroup.glsl"
#include "render/frame_data.h"

layout(binding = 0) uniform FrameBlock {
    Frame frame;
};

// Constant 0 is the workgroup's size. The others are the fields of Tuning.
layout(constant_id = 1) const uint kBinWidth = 32;
layout(constant_id = 2) const uint kBinHeight = 32;
layout(constant_id = 3) const uint kCellWidth = 2;
layout(constant_id = 4) const uint kCellHeight = 2;
layout(constant_id = 5) const bool kWriteDepth = false;

const float kLog2MinAlpha = -7.99435344; // Of 1/255: anything fainter adds nothing.
const float kMaxAlpha = 0.99;
const float kOpaqueTransmittance = 1e-4;

const uint kCulled = ~0u;
const uint kNoPartial = ~0u;

// Set in the places of a long list, which is filled into Frame::scratch.
const uint kInScratch = 1u << 31;

bool hasFlag(uint flag) {
    return (frame.flags & flag) != 0;
}

uint joinWord(uvec2 v) {
    return v.x | v.y << 16;
}

uvec2 splitWord(uint word) {
    return uvec2(word & 0xffffu, word >> 16);
}

// Adds `amount` items to a queue and returns the place of the first.
uint enqueue(uint queue, uint amount) {
    uint first = atomicAdd(frame.queues.at[queue].count, amount);
    atomicMax(frame.queues.at[queue].groupsX, min(first + amount, kGroupsPerRow));
    atomicMax(frame.queues.at[queue].groupsY, (first + amount + kGroupsPerRow - 1) / kGroupsPerRow);
    return first;
}

uint queueLength(uint queue) {
    return frame.queues.at[queue].count;
}

// Where a bin's pairs begin and end, once they are all listed. Its room may be a little more, or too little.
uvec2 listedRange(uvec4 list) {
    return uvec2(list.x, min(list.y, list.z)) & ~kInScratch;
}

uint totalBins() {
    return frame.binCount.x * frame.binCount.y;
}

vec3 toCamera(Instance instance, vec3 position) {
    vec4 relative = vec4(position - instance.anchor.xyz, 1);
    return vec3(dot(instance.toCameraX, relative), dot(instance.toCameraY, relative),
                dot(instance.toCameraZ, relative));
}

#endif
