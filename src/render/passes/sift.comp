#version 460
// Lists the groups that may have a splat within the limits, for `project` and `bin`. Each thread takes one
// group.
//
// Hidden groups keep their slots. So ties are broken as without any limits, and a second sweep leaves the
// splats of the first where they are.

#include "limits.glsl"

shared uint firstPlace;

bool isLive(uint group) {
    uint last = frame.groupDraws.at[group + 1].x;
    bool isSeen = false;
    for (uint draw = frame.groupDraws.at[group].x; draw <= last && !isSeen; ++draw) {
        uvec4 bounds = frame.drawBounds.at[draw];
        uvec4 bins = uvec4(splitWord(bounds.x), splitWord(bounds.y));
        for (uint eye = 0; eye < frame.eyeCount; ++eye)
            isSeen = isSeen || (bounds.w < (group + 1) * kGroupSplats && !isHiddenIn(eye, bins, bounds.z));
    }
    return isSeen;
}

void main() {
    uint group = groupIndex() * kThreads + threadIndex();
    bool isListed = group < divideRoundingUp(tallyOf(kUsedSlots), kGroupSplats) && isLive(group);
    uint place = workgroupExclusiveSum(uint(isListed));
    if (threadIndex() == kThreads - 1)
        firstPlace = enqueueGroups(place + uint(isListed));
    barrier();
    if (isListed)
        frame.liveGroups.at[firstPlace + place] = group;
}
