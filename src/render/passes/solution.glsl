// Reads the solver's totals. Each workgroup does so for itself, which is quicker than a pass to do it once.

#include "thresholds.glsl"

// The rough trials are an octave apart, and the first and last stand for nothing and everything.
const float kFirstRoughCap = -20;

float roughCap(uint trial) {
    return trial == 0 ? -kEndless / 2 : trial == kTrials - 1 ? kEndless : kFirstRoughCap + float(trial);
}

float fineCap(uint rough, uint trial) {
    return trial == 0 ? roughCap(rough) : kFirstRoughCap + float(rough) + float(trial) / float(kTrials);
}

// Returns what is left of `percent` of the budget once the entities that are never cut have had theirs.
uint roomAt(uint percent) {
    uint share = frame.budget / 100 * percent + frame.budget % 100 * percent / 100;
    return share - min(tallyOf(kReservedSplats), share);
}

bool everythingFits() {
    return tallyOf(kRoughTotals + kTrials - 1) <= roomAt(100);
}

// Returns the last trial from `first` to before `end` whose total is within `room`, or else `first`. Every
// thread of a subgroup must call it.
uint lastTrialWithin(uint totals, uint first, uint end, uint room) {
    uint best = first;
    for (uint trial = first + gl_SubgroupInvocationID; trial < end; trial += gl_SubgroupSize)
        if (tallyOf(totals + trial) <= room)
            best = trial;
    return subgroupMax(best);
}

// Cuts are solved for this share of the budget. The rest is for fades, and half of it only for fading out.
const uint kSteadyPercent = 98;
const uint kGrowingPercent = 99;

uint bestRoughTrial() {
    return lastTrialWithin(kRoughTotals, 0, kTrials - 1, roomAt(kSteadyPercent));
}

float targetCap() {
    if (everythingFits())
        return kEndless;
    return fineCap(bestRoughTrial(), lastTrialWithin(kFineTotals, 0, kTrials, roomAt(kSteadyPercent)));
}

// A cap falls at once, since the budget must hold, and climbs over some twenty frames at the chunks' mean
// pace.
float capAfter(float last, float target) {
    if (!hasFlag(kFade) || !hasFlag(kFollowsOn) || last >= target)
        return target;
    // On the way to drawing everything, the few densest chunks must not set the pace.
    float goal = target;
    if (target == kEndless) {
        uint most = uint(0.95 * tallyAsFloat(kRoughTotals + kTrials - 1));
        goal = kFirstRoughCap + float(lastTrialWithin(kRoughTotals, 0, kTrials - 1, most) + 1);
    }
    float share = exp2(clamp(last - goal, -64, 0));
    share += max(0.1 * share, 0.05) * (1 + tallyAsFloat(kExtraPace) / max(tallyAsFloat(kVisibleChunks), 1));
    return share >= 1 ? target : goal + log2(share);
}

uint bestTurn() {
    if (tallyOf(kAdmissionTotals + kTrials - 1) <= roomAt(100) && everythingFits())
        return kTrials - 1;
    uint growing = lastTrialWithin(kAdmissionTotals, kFadingTurns, kTrials, roomAt(kGrowingPercent));
    uint fading = lastTrialWithin(kAdmissionTotals, 0, kFadingTurns + 1, roomAt(100));
    return growing > kFadingTurns ? growing : fading;
}
