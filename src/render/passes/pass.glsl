// The compute passes over splats and chunks build on these declarations.

#ifndef STIPPLE_PASS_GLSL
#define STIPPLE_PASS_GLSL

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

// Mesa 22 miscompiles reads of both .xyz and .w through a buffer reference, so every pass loads whole vectors
// into locals. It also cuts loops short after 65,535 iterations in all, which bounds a thread's work.
// Mesa 26 loads from an address that all threads share even after all have left a loop, so it must stay
// valid.

// On a device with a graphics queue, NVIDIA's driver gives all the workgroups of a multiprocessor 48 KiB of
// shared memory together. That bounds how many of `project`, `bin` and `blend` run at a time, and one
// workgroup fewer of `project` takes a sixth longer.

layout(local_size_x_id = 0) in;

#include "gpu/workgroup.glsl"
#include "render/shared/frame.h"

uint joinWord(uvec2 v) {
    return v.x | v.y << 16;
}

uvec2 splitWord(uint word) {
    return uvec2(word & 0xffffu, word >> 16);
}

uvec2 offsetAddress(uvec2 address, uint bytes) {
    uint carry;
    uint low = uaddCarry(address.x, bytes, carry);
    return uvec2(low, address.y + carry);
}

// Returns the splat counts of a chunk's three levels, finest first.
uvec3 levelCounts(uvec2 counts) {
    return uvec3(splitWord(counts.x), counts.y % (1u << kMissingShift));
}

// Returns how many splats of each level are in the pool.
uvec3 heldCounts(uvec2 counts) {
    uvec3 whole = levelCounts(counts);
    return uvec3(whole.x - (counts.y >> kMissingShift) % (1u << kMissingShift),
                 (counts.y & kLacksFirstCoarse) != 0 ? 0 : whole.y,
                 (counts.y & kLacksSecondCoarse) != 0 ? 0 : whole.z);
}

// Returns the first level from `level` on that has any splats, or else the last.
uint finestFrom(uint level, uvec3 counts) {
    return level == 0 && counts.x > 0 ? 0 : level <= 1 && counts.y > 0 ? 1 : 2;
}

#endif
