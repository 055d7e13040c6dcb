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

// Targets are stored, since another pass might round them differently.
void settleTargets(uint first) {
    float target = targetCap();
    float cap = capAfter(lastCap(), target);
    if (groupIndex() == 0 && threadIndex() == 0) {
        keepCap(cap);
        frame.tallies.at[kSolution] = floatBitsToUint(vec2(cap, target));
    }
    if (threadIndex() < kSolveGroupChunks && ladders[threadIndex()].counts.x != 0) {
        targets[threadIndex()] = packCut(targetAt(ladders[threadIndex()], cap));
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
        ladders[threadIndex()] = Ladder(vec4(0), uvec4(0));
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
