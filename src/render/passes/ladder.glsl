// From the frame's cap to a chunk's cut.
//
// Every rule gives a chunk a weight, and allows it cap * weight splats. The cull boils that down to a ladder,
// so that the solver can try many caps cheaply. Caps and weights are base-2 logarithms throughout.

#ifndef STIPPLE_LADDER_GLSL
#define STIPPLE_LADDER_GLSL

#include "cut.glsl"

// Ladder::rungs holds the least cap that draws the fine level, the same for the first coarse level, and the
// weight. A ladder with a fine count of 0 takes no part in the budget.
const Ladder kNoLadder = Ladder(vec3(0), 0, uvec4(0));

uint packSight(float visibility, uint pace) {
    return packUnorm2x16(vec2(visibility, 0)) | pace << 16;
}

float visibilityIn(uint sight) {
    return unpackUnorm2x16(sight).x;
}

// For how many frames this one counts in the chunk's changes.
uint paceIn(uint sight) {
    return sight >> 16;
}

const float kLeastWeight = -24;
const float kGreatestWeight = 18;

// Under the rule by error, a chunk's weight grows with this power of the error of each splat.
const float kErrorExponent = 0.8;

// Of a splat in a typical chunk that Untold Engine's floor would merge at one splat a pixel.
const float kErrorAtFloor = -11;

// Where a chunk would be if nothing had to change gradually. Its count never falls as the cap rises.
Cut targetAt(Ladder ladder, float cap) {
    uvec3 counts = levelCounts(ladder.counts.xy);
    uint level = cap >= ladder.rungs.x ? 0 : cap >= ladder.rungs.y ? 1 : 2;
    uint whole = level == 0 ? counts.x : level == 1 ? counts.y : counts.z;
    uint allowed = uint(exp2(clamp(cap + ladder.rungs.z, -1, 15)));
    if (frame.rule == kByError) {
        // Merged splats all matter alike, so only the last level that there is gets cut.
        bool isLast = level == 2 || (level == 1 ? ladder.rungs.y : ladder.rungs.x) <= -kEndless;
        if (!isLast)
            allowed = level == 1 ? whole : max(allowed, counts.y);
    }
    return plainCut(level, min(allowed, whole));
}

// The three things that a chunk may do in a frame, from the cheapest.
struct Moves {
    Cut jump; // With no fade, and no dearer than its target.
    Cut hold; // Fades out gently, but does not grow.
    Cut wish;
};

// A chunk that has found no room to fade in for this long does without the fade.
const uint kPatience = 2 * kFadeFrames;

// A quota closes this fraction of the gap to its target in each frame.
const uint kQuotaLag = 24;

Moves movesToward(Cut target, Ladder ladder) {
    Cut last = unpackCut(ladder.counts.zw);
    uint pace = paceIn(ladder.sight);
    if (!hasFlag(kFade) || ladder.counts.z == kNoCut.x || last.framesWaited >= kPatience ||
        pace == kFadeFrames)
        return Moves(target, target, target);

    Cut still = Cut(last.level, last.count, last.shortfall, 0, 0, 0, 0);
    Cut onward = still;
    if (last.framesLeft > pace)
        onward = Cut(last.level, last.count, last.shortfall, last.oldLevel, last.oldCount,
                     last.framesLeft - pace, 0);

    Cut wish = onward;
    if (target.level == last.level) {
        uint from = stepsOf(last);
        uint to = stepsOf(target);
        uint gap = max(from, to) - min(from, to);
        uint stride = frame.rule == kByError ? min(divideRoundingUp(pace * gap, kQuotaLag), gap) : gap;
        wish = withSteps(wish, to > from ? from + stride : from - stride);
    } else if (onward.framesLeft == 0) {
        wish = Cut(target.level, target.count, 0, last.level, last.count, kFadeFrames - pace, 0);
    }

    if (target.count < last.count)
        return Moves(target, wish, wish);
    if (wish != onward)
        still.framesWaited = onward.framesWaited = last.framesWaited + pace;
    return Moves(still, onward, wish);
}

// When the budget cannot pay for every move, chunks are admitted in turns: first to fade out, those in plain
// sight ahead of the hidden, and then to grow, by lot.
const uint kFadingTurns = 15;

Cut cutAtTurn(Moves moves, Ladder ladder, uint candidate, uint turn) {
    uint fadingTurn = kFadingTurns - uint(visibilityIn(ladder.sight) * (float(kFadingTurns) - 0.5));
    uint lot = (candidate * 0x9e3779b9u + frame.number * 0x6a09e667u) >> 16;
    uint growingTurn = kFadingTurns + 1 + (lot * (kTrials - kFadingTurns - 1) >> 16);
    return turn >= growingTurn ? moves.wish : turn >= fadingTurn ? moves.hold : moves.jump;
}

#endif
