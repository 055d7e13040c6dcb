// Lays out the shared memory of `blend`.
//
// It decides how many tiles an NVIDIA GPU blends at a time, and even an unused array takes room there. So
// what only some frames or devices need lies behind the ring, in one array.

#ifndef STIPPLE_TILE_MEMORY_GLSL
#define STIPPLE_TILE_MEMORY_GLSL

#include "cell.glsl"

// The constant is false if the device may make subgroups of fewer than 32 threads.
layout(constant_id = 14) const bool kIsOneSubgroup = false;

const uint kLeastSubgroup = 4;

// The splats of two rounds are staged here.
const uint kStaged = 2 * kThreads;
shared vec4 stagedShapes[kStaged];
shared uvec4 stagedLooks[kStaged];

// The words hold the ring of tile_list.glsl, the depths of the staged splats, and what subgroups trade in
// votes.glsl.
const uint kRingSlots = 4 * kThreads;
const uint kFirstDepth = kRingSlots;
const uint kFirstVote = kFirstDepth + (kNeedsDepth ? kStaged : 0);
const uint kFirstTraded = kFirstVote + 3 * kThreads / kLeastSubgroup;
shared uint words[kIsOneSubgroup ? kFirstVote : kFirstTraded + 3 * kThreads];

#endif
