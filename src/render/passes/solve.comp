#version 460
// Adds up what the chunks in view would draw under each of kTrials values. It runs three times: for caps an
// octave apart, for caps within the best octave, and for turns of admission under the cap so found. Totals
// are of the very quotas that will be drawn, so whatever trial fits the budget keeps it.

#include "history.glsl"
#include "solution.glsl"

const uint kRough = 0;
const uint kFine = 1;
const uint kAdmit = 2;
layout(constant_id = 6) const uint kRound = kRough;

shared Thresholds groupThresholds[kSolveGroupChunks];
shared uvec2 targets[kSolveGroupChunks];
shared uint totals[kTrials];

// The cull has asked for all of the chunk, and gone by its area. The error is the better guide, once enough
// has come to measure it.
void reviseDemand(uint candidate, Thresholds thresholds, Quota wanted) {
    uint demand = frame.demands.at[candidate];
    if (demand == 0)
        return;
    float log2Pixels = kLeastLog2Pixels + float(demand >> kPixelsShift) / kPixelCodesPerOctave;
    if (frame.rule == kByError && heldCounts(thresholds.counts.xy) != uvec3(0))
        log2Pixels = thresholds.caps.z - kErrorExponent * kErrorAtFloor;
    frame.demands.at[candidate] = packDemand(wanted, log2Pixels);
}

// Targets are stored, since another pass might round them differently.
void settleTargets(uint first) {
    float target = targetCap();
    float cap = capAfter(lastCap(), target);
    if (groupIndex() == 0 && threadIndex() == 0) {
        keepCap(cap);
        frame.tallies.at[kSolution] = floatBitsToUint(vec2(cap, target));
    }
    if (threadIndex() < kSolveGroupChunks && groupThresholds[threadIndex()].counts.x != 0) {
        // The cap is solved as if everything were in the pool, so that what is asked for does not depend on
        // what has come.
        Thresholds thresholds = groupThresholds[threadIndex()];
        Quota quota = targetAt(thresholds, cap);
        if (hasFlag(kTellDemands)) {
            reviseDemand(first + threadIndex(), thresholds, targetAt(thresholds, target));
            quota = withinHeld(quota, thresholds.counts.xy);
        }
        targets[threadIndex()] = packQuota(quota);
        Words2(frame.candidates).at[2 * (first + threadIndex()) + 1] = targets[threadIndex()];
    }
    barrier();
}

void main() {
    uint first = groupIndex() * kSolveGroupChunks;
    // The first group runs even with nothing in view, to keep the cap.
    if (first >= max(frame.candidateCount, 1) || (kRound == kFine && everythingFits()))
        return;
    if (threadIndex() < kSolveGroupChunks) {
        groupThresholds[threadIndex()] = kNoThresholds;
        if (first + threadIndex() < frame.candidateCount)
            groupThresholds[threadIndex()] = frame.thresholds.at[first + threadIndex()];
    }
    if (threadIndex() < kTrials)
        totals[threadIndex()] = 0;
    barrier();
    if (kRound == kAdmit)
        settleTargets(first);

    uint trial = threadIndex() % kTrials;
    float cap = kRound == kFine ? fineCap(bestRoughTrial(), trial) : roughCap(trial);
    uint total = 0;
    for (uint i = threadIndex() / kTrials; i < kSolveGroupChunks; i += kThreads / kTrials) {
        Thresholds thresholds = groupThresholds[i];
        if (thresholds.counts.x == 0)
            continue;
        if (kRound == kAdmit)
            total += costOf(
                quotaAtTurn(movesToward(unpackQuota(targets[i]), thresholds), thresholds, first + i, trial));
        else
            total += targetAt(thresholds, cap).count;
    }
    atomicAdd(totals[trial], total);
    barrier();
    if (threadIndex() < kTrials)
        addToTally(kRoughTotals + kRound * kTrials + threadIndex(), totals[threadIndex()]);
}
