// Limits cull the splats that other splats hide. docs/rendering.md has the whole scheme.
//
// A bin's saturation is the sort key at which its last pixel became opaque. Its limit is the greatest key
// that is listed in it. A bin that closes has lost nothing by its limit, and one that leaks is drawn again
// without.

#ifndef STIPPLE_LIMITS_GLSL
#define STIPPLE_LIMITS_GLSL

#include "pyramid.glsl"

// kNever is the saturation of a bin that stays open, and the limit of one that lists everything.
const uint kNever = ~0u;

// Limits are pyramids in which a bin stands for a tile.
uint limitOf(uint eye, uvec2 bin) {
    return frame.limits.at[tileIndex(eye, 0, bin)];
}

void raiseLimit(Words limits, uint eye, uvec2 bin, uint limit) {
    raisePyramid(limits, eye, bin, frame.binCount, limit);
}

bool isListedIn(uint eye, uvec2 bin, uint key) {
    return !hasFlag(kCullHidden) || key <= limitOf(eye, bin);
}

bool isHiddenIn(uint eye, uvec4 bins, uint key) {
    return hasFlag(kCullHidden) && key > greatestIn(frame.limits, eye, bins);
}

// Returns the group that a workgroup of `project` or `bin` takes.
uint liveGroup(uint index) {
    return hasFlag(kCullHidden) ? frame.liveGroups.at[index] : index;
}

// `key` is the saturation of some of the bin's pixels, and `leaks` says that one of them is far from opaque.
void reportSaturation(uint eye, uvec2 bin, uint key, bool leaks) {
    uint index = eye * binsPerEye() + bin.y * frame.binCount.x + bin.x;
    atomicMax(frame.saturations.at[index], key);
    if (!leaks || isListedIn(eye, bin, kNever))
        return;
    raiseLimit(frame.repairLimits, eye, bin, kNever);
    lengthenQueue(frame.otherQueues, kSiftQueue, divideRoundingUp(frame.groupCapacity, kSiftGroupSize));
    lengthenQueue(frame.otherQueues, kPlanQueue, divideRoundingUp(totalBins(), kPlanGroupSize));
}

#endif
