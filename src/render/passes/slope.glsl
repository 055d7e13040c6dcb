// Each pixel keeps the slope of its transmittance, which docs/filter.md derives.
//
// One transmittance for a pixel forgets which part of it is covered. Small splats that all cover the same
// half would then hide the other half too, and edges would grow. So a pixel also keeps the gradient of the
// logarithm of its transmittance, and a splat counts for less on the side that is covered already.
//
// This is a first-order form of Koo et al., Gaussian Blending, 2026.

#ifndef STIPPLE_SLOPE_GLSL
#define STIPPLE_SLOPE_GLSL

// The mean over a pixel of the product of two linear terms is 1/12 of the product of their gradients. The
// weight is fitted to real captures, and larger since the screen's filter has flattened both gradients.
const float kSlopeWeight = 0.21;

// The root of a splat's minification travels in the lowest byte of Projected's d, where it does not show.
uint withMinification(uint bitsOfD, float minification) {
    return bitsOfD & ~255u | uint(255 * sqrt(minification) + 0.5);
}

bool isMinified(uint bitsOfD) {
    return (bitsOfD & 255) != 0;
}

// The result multiplies (a u, b u + d v) to give minus the gradient of the logarithm of alpha, times the root
// of its weight.
float slopeScaleOf(uint bitsOfD) {
    const float kTwiceLn2 = 1.38629436;
    return float(bitsOfD & 255) * (kTwiceLn2 * sqrt(kSlopeWeight) / 255);
}

#endif
