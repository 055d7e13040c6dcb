// These functions trade words within a workgroup of 32 threads. The workgroup is one subgroup on most GPUs,
// and then needs no shared memory.

#ifndef STIPPLE_VOTES_GLSL
#define STIPPLE_VOTES_GLSL

#extension GL_KHR_shader_subgroup_ballot : require

#include "tile_memory.glsl"

uint placeOfVote(uint subgroup, uint vote) {
    return kFirstVote + 3 * subgroup + vote;
}

// Each result has a bit for every thread that says yes. Two calls need a barrier between them.
uvec3 votes(bvec3 says) {
    uvec3 masks = uvec3(subgroupBallot(says.x).x, subgroupBallot(says.y).x, subgroupBallot(says.z).x);
    if (kIsOneSubgroup)
        return masks;
    if (subgroupElect()) {
        [[unroll]] for (uint vote = 0; vote < 3; ++vote)
            words[placeOfVote(gl_SubgroupID, vote)] = masks[vote] << gl_SubgroupID * gl_SubgroupSize;
    }
    barrier();
    masks = uvec3(0);
    // Mesa 22 reads lane by lane unless the index is a constant.
    [[unroll]] for (uint subgroup = 0; subgroup < kThreads / kLeastSubgroup; ++subgroup)
        if (subgroup * gl_SubgroupSize < kThreads)
            masks |= uvec3(words[placeOfVote(subgroup, 0)], words[placeOfVote(subgroup, 1)],
                           words[placeOfVote(subgroup, 2)]);
    return masks;
}

// Returns the greatest of the subgroups' values. A barrier must lie between this and any other vote.
uint greatestOfSubgroups(uint value) {
    if (kIsOneSubgroup)
        return value;
    if (subgroupElect())
        words[placeOfVote(gl_SubgroupID, 0)] = value;
    barrier();
    [[unroll]] for (uint subgroup = 0; subgroup < kThreads / kLeastSubgroup; ++subgroup)
        if (subgroup * gl_SubgroupSize < kThreads)
            value = max(value, words[placeOfVote(subgroup, 0)]);
    return value;
}

bool anyVote(bool says) {
    return greatestOfSubgroups(subgroupBallot(says).x) != 0;
}

uint tradeWith(uint stage, uint word) {
    uint distance = 16u >> stage;
    if (distance < kLeastSubgroup || distance < gl_SubgroupSize)
        return subgroupShuffleXor(word, distance);
    words[kFirstTraded + stage * kThreads + threadIndex()] = word;
    barrier();
    return words[kFirstTraded + stage * kThreads + (threadIndex() ^ distance)];
}

// Bit i of thread j's result is bit j of thread i's word.
uint transposed(uint word) {
    const uint kLowHalves[] = uint[](0x0000ffffu, 0x00ff00ffu, 0x0f0f0f0fu, 0x33333333u, 0x55555555u);
    uint own = threadIndex();
    // Each word is rotated by its thread's index, and each bit then moves on by as many threads as its place.
    // That takes half the instructions of the butterfly below, but every stage would cross smaller subgroups.
    if (kIsOneSubgroup) {
        word = word >> own | word << (32 - own) % 32;
        [[unroll]] for (uint stage = 0; stage < kLowHalves.length(); ++stage)
            word ^= (word ^ subgroupShuffle(word, (own - (16u >> stage)) % 32)) & ~kLowHalves[stage];
        return bitfieldReverse(word << 31 - own | word >> (own + 1) % 32);
    }
    // Warren, Hacker's Delight, 7-3.
    [[unroll]] for (uint stage = 0; stage < kLowHalves.length(); ++stage) {
        uint distance = 16u >> stage;
        uint other = tradeWith(stage, word);
        word ^= (own & distance) != 0 ? (word ^ other >> distance) & kLowHalves[stage]
                                      : (word ^ other << distance) & ~kLowHalves[stage];
    }
    return word;
}

#endif
