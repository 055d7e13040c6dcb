// A minified splat has two filters, which docs/filter.md derives.
//
// A splat was trained with a filter of some variance in pixels of the training pictures. That filter is part
// of the scene, so it shrinks with the splat and leaves its opacity alone. The screen's own filter takes its
// place. It is a pixel wide, and keeps the splat's light.
//
// Song et al., SA-GS, 2024. Yu et al., Mip-Splatting, 2024.

#include "frame.glsl"

// A box of one pixel has a variance of 1/12. The screen's filter is wider, which flickers less. It is fitted
// to real captures, as are the constants below.
const float kScreenVariance = 0.125;

// A training pixel that is taken too large costs far more than one that is taken too small.
const float kDistantShare = 0.75;

// These ranges are in pixels of the screen. Between the two ends of either range, a chunk goes over to the
// trained picture: when its training pixel nears a pixel, or when its splats lie so far apart that a pixel
// resolves them.
const vec2 kNearTrainingPixels = vec2(0.47, 0.87);
const vec2 kNearSpacings = vec2(1.7, 3.1);

// This range is in shares of the trainer's focal length. A picture with a shorter one is minified however
// near it is taken, since the trainer is likely to have come as near.
const vec2 kNearFocalLengths = vec2(0.36, 0.62);

// Returns the share of the filter that is the screen's: 1 for a splat that is far smaller than it was
// trained, and 0 for one that is drawn as it was trained. `zoom` is in pixels for each unit of the asset, and
// `focalLength` in pixels.
float minificationOf(vec3 filterScale, float zoom, float focalLength) {
    vec2 inPixels = filterScale.xy * zoom;
    float focalShare = filterScale.z > 0 ? focalLength / filterScale.z : kEndless;
    float nearness = min(max(smoothstep(kNearTrainingPixels.x, kNearTrainingPixels.y, inPixels.x),
                             smoothstep(kNearSpacings.x, kNearSpacings.y, inPixels.y)),
                         smoothstep(kNearFocalLengths.x, kNearFocalLengths.y, focalShare));
    float trainingPixel = mix(kDistantShare * min(inPixels.x, focalShare), 1, nearness);
    return nearness < 1 ? 1 - trainingPixel * trainingPixel : 0;
}

// Returns a random number from 0 to 1, which is the same for a splat in every frame.
float lotOf(vec3 position) {
    uvec3 bits = floatBitsToUint(position);
    uint hash = bits.x * 0x9e3779b1u + bits.y * 0x85ebca6bu + bits.z * 0xc2b2ae35u;
    hash = (hash ^ hash >> 15) * 0x27d4eb2fu;
    return float(hash >> 8) / 16777216;
}

// Returns the opacity of a splat whose area the screen's filter has widened by 1 / `kept`. Only alpha above
// 1/255 is drawn, so the light of a splat is its area times its opacity's excess over that.
//
// Splats that would be left with too little excess to reach a pixel's centre play Russian roulette: a few are
// drawn with more, and stand for the rest. So a capture does not fade away in the distance.
float opacityAfter(float opacity, float kept, vec3 position) {
    float leastExcess = min(4.0 / 255, opacity - 1.0 / 255);
    float excess = kept * (opacity - 1.0 / 255);
    if (excess < leastExcess) {
        float chance = excess / leastExcess;
        // A splat fades as its chance passes its lot, over a band that leaves the mean unchanged.
        float band = max(min(chance, 1 - chance), 1e-20);
        excess = leastExcess * clamp((chance - lotOf(position)) / band + 0.5, 0, 1);
    }
    return excess > 0 ? 1.0 / 255 + excess : 0;
}
