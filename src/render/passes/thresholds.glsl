// Turns the frame's cap into a chunk's quota.
//
// Every rule gives a chunk a weight, and allows it cap * weight splats. The cull boils that down to a few
// thresholds, so that the solver can try many caps cheaply. Caps and weights are base-2 logarithms
// throughout.

#ifndef STIPPLE_THRESHOLDS_GLSL
#define STIPPLE_THRESHOLDS_GLSL

#include "quota.glsl"

// Thresholds::caps holds the least cap that draws the fine level, the same for the first coarse level, and
// the weight. A chunk with a fine count of 0 takes no part in the budget.
const Thresholds kNoThresholds = Thresholds(vec3(0), 0, uvec4(0));

uint packVisibility(float visibility, uint pace) {
    return packUnorm2x16(vec2(visibility, 0)) | pace << 16;
}

float visibilityIn(uint visibilityAndPace) {
    return unpackUnorm2x16(visibilityAndPace).x;
}

// Returns how many frames of the chunk's fades and other changes this frame stands for.
uint paceIn(uint visibilityAndPace) {
    return visibilityAndPace >> 16;
}

const float kLeastWeight = -24;
const float kGreatestWeight = 18;

// Under the rule by error, a chunk's weight grows with this power of the error of each splat.
const float kErrorExponent = 0.8;

// This is log2 of the error of a splat in a typical chunk that Untold Engine's floor would merge at one splat
// a pixel.
const float kErrorAtFloor = -11;

// Returns the quota that a chunk would have if nothing had to change gradually. Its count never falls as the
// cap rises.
Quota targetAt(Thresholds thresholds, float cap) {
    uvec3 counts = levelCounts(thresholds.counts.xy);
    uint level = cap >= thresholds.caps.x ? 0 : cap >= thresholds.caps.y ? 1 : 2;
    uint whole = level == 0 ? counts.x : level == 1 ? counts.y : counts.z;
    uint allowed = uint(exp2(clamp(cap + thresholds.caps.z, -1, 15)));
    if (frame.rule == kByError) {
        // Merged splats all matter alike, so only the last level that there is gets cut.
        bool isLast = level == 2 || (level == 1 ? thresholds.caps.y : thresholds.caps.x) <= -kEndless;
        if (!isLast)
            allowed = level == 1 ? whole : max(allowed, counts.y);
    }
    return plainQuota(level, min(allowed, whole));
}

// A chunk may do one of three things in a frame, which are listed from the cheapest.
struct Moves {
    Quota jump; // It changes without a fade, and costs no more than its target.
    Quota hold; // It fades out gently, but does not grow.
    Quota wanted;
};

// A chunk that has found no room to fade in for this long does without the fade.
const uint kPatience = 2 * kFadeFrames;

// A quota closes this fraction of the gap to its target in each frame.
const uint kQuotaLag = 24;

Moves movesToward(Quota target, Thresholds thresholds) {
    Quota last = unpackQuota(thresholds.counts.zw);
    uint pace = paceIn(thresholds.visibilityAndPace);
    if (!hasFlag(kFade) || thresholds.counts.z == kNoQuota.x || last.framesWaited >= kPatience ||
        pace == kFadeFrames)
        return Moves(target, target, target);

    Quota still = Quota(last.level, last.count, last.shortfall, 0, 0, 0, 0);
    Quota onward = still;
    if (last.framesLeft > pace)
        onward = Quota(last.level, last.count, last.shortfall, last.oldLevel, last.oldCount,
                       last.framesLeft - pace, 0);

    Quota wanted = onward;
    if (target.level == last.level) {
        uint from = eighthsOf(last);
        uint to = eighthsOf(target);
        uint gap = max(from, to) - min(from, to);
        uint stride = frame.rule == kByError ? min(divideRoundingUp(pace * gap, kQuotaLag), gap) : gap;
        wanted = withEighths(wanted, to > from ? from + stride : from - stride);
    } else if (onward.framesLeft == 0) {
        wanted = Quota(target.level, target.count, 0, last.level, last.count, kFadeFrames - pace, 0);
    }

    if (target.count < last.count)
        return Moves(target, wanted, wanted);
    if (wanted != onward)
        still.framesWaited = onward.framesWaited = last.framesWaited + pace;
    return Moves(still, onward, wanted);
}

// When the budget cannot pay for every move, chunks are admitted in turns: first to fade out, those in plain
// sight ahead of the hidden, and then to grow, by lot.
const uint kFadingTurns = 15;

Quota quotaAtTurn(Moves moves, Thresholds thresholds, uint candidate, uint turn) {
    uint fadingTurn =
        kFadingTurns - uint(visibilityIn(thresholds.visibilityAndPace) * (float(kFadingTurns) - 0.5));
    uint lot = (candidate * 0x9e3779b9u + frame.number * 0x6a09e667u) >> 16;
    uint growingTurn = kFadingTurns + 1 + (lot * (kTrials - kFadingTurns - 1) >> 16);
    return turn >= growingTurn ? moves.wanted : turn >= fadingTurn ? moves.hold : moves.jump;
}

#endif
