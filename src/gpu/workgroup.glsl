// These functions let a workgroup's threads cooperate at any subgroup size. Include the file after the
// workgroup's size is declared.

#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require

const uint kThreads = gl_WorkGroupSize.x;

// Returns the thread's place in scan order. Vulkan does not say how gl_LocalInvocationIndex maps to
// subgroups. The remainder tells compilers its range.
uint threadIndex() {
    return (gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID) % kThreads;
}

// firstGroup is 0 unless the dispatch is a slice. vkCmdDispatchBase() would say the same, but NVIDIA's driver
// 580 drew wrong pictures with it.
layout(push_constant) uniform Slice {
    uint firstGroup;
};

// Dispatches are laid out in rows, since some devices allow only 65,535 workgroups along x.
uint groupIndex() {
    return firstGroup + gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

uint divideRoundingUp(uint value, uint divisor) {
    return (value + divisor - 1) / divisor;
}

shared uint subgroupTotals[kThreads / 4];

// Returns the sum of `value` over the threads before this one. Two calls need a barrier between them.
uint workgroupExclusiveSum(uint value) {
    // NVIDIA's subgroupInclusiveAdd() takes twice as long, since it allows for threads that are not active.
    uint inclusive = value;
    [[unroll]] for (uint distance = 1; distance < gl_SubgroupSize; distance *= 2) {
        uint other = subgroupShuffle(inclusive, gl_SubgroupInvocationID - distance & gl_SubgroupSize - 1);
        inclusive += gl_SubgroupInvocationID >= distance ? other : 0;
    }
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1)
        subgroupTotals[gl_SubgroupID] = inclusive;
    barrier();
    uint earlier = 0;
    for (uint first = 0; first < kThreads / gl_SubgroupSize; first += gl_SubgroupSize)
        if (first + gl_SubgroupInvocationID < gl_SubgroupID)
            earlier += subgroupTotals[first + gl_SubgroupInvocationID];
    return subgroupAdd(earlier) + inclusive - value;
}

shared uint sharedBounds[4];

// Starts a search for the least and greatest of a pair of values. A barrier must follow.
void resetBounds() {
    if (threadIndex() < 4)
        sharedBounds[threadIndex()] = threadIndex() < 2 ? ~0u : 0u;
}

// Every thread must call this. A barrier must follow.
void includeInBounds(uvec2 low, uvec2 high) {
    low = subgroupMin(low);
    high = subgroupMax(high);
    if (subgroupElect()) {
        atomicMin(sharedBounds[0], low.x);
        atomicMin(sharedBounds[1], low.y);
        atomicMax(sharedBounds[2], high.x);
        atomicMax(sharedBounds[3], high.y);
    }
}

// This overload is for single values, whose bounds are then in x and z.
void includeInBounds(uint low, uint high) {
    low = subgroupMin(low);
    high = subgroupMax(high);
    if (subgroupElect()) {
        atomicMin(sharedBounds[0], low);
        atomicMax(sharedBounds[2], high);
    }
}

// Returns the least pair in xy and the greatest in zw.
uvec4 workgroupBounds() {
    return uvec4(sharedBounds[0], sharedBounds[1], sharedBounds[2], sharedBounds[3]);
}
