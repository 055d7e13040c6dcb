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

// The ring of tile_list.glsl has room for all that one step through a list finds, beside those of a round
// that is not yet full.
const uint kEntriesPerThread = 3;
const uint kRingSlots = (kEntriesPerThread + 1) * kThreads;

// The words hold that ring, the depths of the staged splats, and what subgroups trade in votes.glsl.
const uint kFirstDepth = kRingSlots;
const uint kFirstVote = kFirstDepth + (kNeedsDepth ? kStaged : 0);
const uint kFirstTraded = kFirstVote + 3 * kThreads / kLeastSubgroup;
shared uint words[kIsOneSubgroup ? kFirstVote : kFirstTraded + 3 * kThreads];

#endif
