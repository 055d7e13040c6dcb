#version 460
// Guesses each bin's limit from the saturations of the last frame. Each thread takes one bin.
//
// A guess that is too near costs a second sweep, and one that is too far only leaves some hidden splats in.

#include "limits.glsl"

// A bin that may have come from more bins than this along a side has moved too fast to tell.
const uint kWidestSearch = 8;

// A surface may close this much farther away than it did.
const float kSlack = 1.04;

// The search is widened by this share of the way that the bin has moved, up to kWidestMargin pixels.
const float kMarginShare = 0.5;
const float kWidestMargin = 6;

// Returns the point at `depth` on a ray of the eye, in the camera frame that the eye had in the last frame.
vec3 seenLast(uint eyeIndex, vec3 ray, float depth) {
    Viewpoint eye = frame.eyes[eyeIndex];
    vec3 fromOrigin = depth * ray - vec3(eye.toCameraX.w, eye.toCameraY.w, eye.toCameraZ.w);
    return toCamera(frame.lastEyes[eyeIndex],
                    mat3(eye.toCameraX.xyz, eye.toCameraY.xyz, eye.toCameraZ.xyz) * fromOrigin);
}

// Returns the sort key of a point in an eye's frame, to within that eye's offset from the midpoint.
float keyOf(vec3 point) {
    return hasFlag(kSortByDistance) ? length(point) : point.z;
}

// Returns the greatest saturation of the bins that a rectangle of the last picture touches.
uint greatestSaturation(uint eye, vec2 low, vec2 high) {
    vec4 bins = floor(vec4(low, high) / vec2(kBinWidth, kBinHeight).xyxy);
    // The test is written so that a NaN fails.
    if (!(all(greaterThanEqual(bins.xy, vec2(0))) && all(lessThan(bins.zw, vec2(frame.binCount))) &&
          all(lessThan(bins.zw - bins.xy, vec2(kWidestSearch)))))
        return kNever;
    uint greatest = 0;
    for (uint y = uint(bins.y); y <= uint(bins.w); ++y)
        for (uint x = uint(bins.x); x <= uint(bins.z); ++x)
            greatest = max(greatest, frame.saturations.at[eye * binsPerEye() + y * frame.binCount.x + x]);
    return greatest;
}

uint predictLimit(uint eye, uvec2 bin) {
    Viewpoint last = frame.lastEyes[eye];
    vec2 halfBin = vec2(kBinWidth, kBinHeight) / 2;
    vec2 middle = vec2(2 * bin + 1) * halfBin;
    vec3 ray = vec3((middle - frame.eyes[eye].lens.zw) / frame.eyes[eye].lens.xy, 1);
    vec3 farthest = seenLast(eye, ray, 1e15);
    vec2 farPixel = toPixels(last, farthest);
    uint saturation = farthest.z > 0 ? greatestSaturation(eye, farPixel, farPixel) : kNever;
    if (saturation == kNever)
        return kNever;

    // From that depth on, the ray was a line in the last picture. What hid all of it will hide it now.
    vec3 nearest = seenLast(eye, ray, uintBitsToFloat(saturation) / keyOf(ray));
    vec2 nearPixel = toPixels(last, nearest);
    float moved = max(distance(nearPixel, middle), distance(farPixel, middle));
    vec2 reach = halfBin - 0.5 + min(moved * kMarginShare, kWidestMargin);
    saturation = greatestSaturation(eye, min(nearPixel, farPixel) - reach, max(nearPixel, farPixel) + reach);
    if (saturation == kNever || !(nearest.z > 0))
        return kNever;
    float key = uintBitsToFloat(saturation);
    float growth = key / keyOf(seenLast(eye, ray, key / keyOf(ray)));
    return growth > 0 ? floatBitsToUint(key * growth * kSlack) : kNever;
}

void main() {
    uint index = groupIndex() * kThreads + threadIndex();
    if (index >= totalBins())
        return;
    uint eye = index / binsPerEye();
    uvec2 bin = uvec2(index % frame.binCount.x, index / frame.binCount.x % frame.binCount.y);
    raiseLimit(frame.limits, eye, bin, predictLimit(eye, bin));
}
