// Cooperation within a workgroup, at any subgroup size. Include after the workgroup's size is declared.

#extension GL_KHR_shader_subgroup_arithmetic : require

const uint kThreads = gl_WorkGroupSize.x;

// The thread's place in scan order. Vulkan does not say how gl_LocalInvocationIndex maps to subgroups.
uint threadIndex() {
    return gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
}

// Dispatches are laid out in rows, since some devices allow only 65,535 workgroups along x.
uint groupIndex() {
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}

uint divideRoundingUp(uint value, uint divisor) {
    return (value + divisor - 1) / divisor;
}

shared uint subgroupTotals[kThreads / 4];

// The sum of `value` over the threads before this one. Two calls need a barrier between them.
uint workgroupExclusiveSum(uint value) {
    uint inclusive = subgroupInclusiveAdd(value);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1)
        subgroupTotals[gl_SubgroupID] = inclusive;
    barrier();
    uint earlier = 0;
    for (uint subgroup = gl_SubgroupInvocationID; subgroup < gl_SubgroupID; subgroup += gl_SubgroupSize)
        earlier += subgroupTotals[subgroup];
    return subgroupAdd(earlier) + inclusive - value;
}

shared uint sharedBounds[4];

// Starts a search for the least and greatest of a pair of values. A barrier must follow.
void resetBounds() {
    if (threadIndex() < 4)
        sharedBounds[threadIndex()] = threadIndex() < 2 ? ~0u : 0u;
}

// Called by every thread. A barrier must follow.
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

// The least pair in xy and the greatest in zw.
uvec4 workgroupBounds() {
    return uvec4(sharedBounds[0], sharedBounds[1], sharedBounds[2], sharedBounds[3]);
}
