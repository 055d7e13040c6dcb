#version 460
// Adds up what the chunks in view would draw under each of kTrials values. It runs three times: for caps an
// octave apart, for caps within the best octave, and for turns of admission under the cap so found. Totals
// are of the very cuts that will be drawn, so whatever trial fits the budget keeps it.

#include "history.glsl"
#include "solution.glsl"

const uint kRough = 0;
const uint kFine = 1;
const uint kAdmit = 2;
layout(constant_id = 5) const uint kRound = kRough;

shared Ladder ladders[kSolveGroupChunks];
shared uvec2 targets[kSolveGroupChunks];
shared uint totals[kTrials];

// The cull has asked for all of the chunk, and gone by its area. The error is the better guide, once enough
// has come to measure it.
void reviseDemand(uint candidate, Ladder ladder, Cut wanted) {
    uint demand = frame.demands.at[candidate];
    if (demand == 0)
        return;
    float worth = kLeastWorth + float(demand >> kWorthShift) / kWorthSteps;
    if (frame.rule == kByError && heldCounts(ladder.counts.xy) != uvec3(0))
        worth = ladder.rungs.z - kErrorExponent * kErrorAtFloor;
    frame.demands.at[candidate] = packDemand(wanted, worth);
}

// Targets are stored, since another pass might round them differently.
void settleTargets(uint first) {
    float target = targetCap();
    float cap = capAfter(lastCap(), target);
    if (groupIndex() == 0 && threadIndex() == 0) {
        keepCap(cap);
        frame.tallies.at[kSolution] = floatBitsToUint(vec2(cap, target));
    }
    if (threadIndex() < kSolveGroupChunks && ladders[threadIndex()].counts.x != 0) {
        // The cap is solved as if everything were in the pool, so that what is asked for does not depend on
        // what has come.
        Ladder ladder = ladders[threadIndex()];
        Cut cut = targetAt(ladder, cap);
        if (hasFlag(kTellDemands)) {
            reviseDemand(first + threadIndex(), ladder, targetAt(ladder, target));
            cut = withinHeld(cut, ladder.counts.xy);
        }
        targets[threadIndex()] = packCut(cut);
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
        ladders[threadIndex()] = kNoLadder;
        if (first + threadIndex() < frame.candidateCount)
            ladders[threadIndex()] = frame.ladders.at[first + threadIndex()];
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
        Ladder ladder = ladders[i];
        if (ladder.counts.x == 0)
            continue;
        if (kRound == kAdmit)
            total += costOf(cutAtTurn(movesToward(unpackCut(targets[i]), ladder), ladder, first + i, trial));
        else
            total += targetAt(ladder, cap).count;
    }
    atomicAdd(totals[trial], total);
    barrier();
    if (threadIndex() < kTrials)
        addToTally(kRoughTotals + kRound * kTrials + threadIndex(), totals[threadIndex()]);
}
