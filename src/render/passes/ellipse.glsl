// An Ellipse is the exact region in which a projected splat's alpha reaches 1/255.

#ifndef STIPPLE_ELLIPSE_GLSL
#define STIPPLE_ELLIPSE_GLSL

#include "frame.glsl"

struct Ellipse {
    vec2 centre;
    vec2 radii;  // Half the width of its middle row, and half its height.
    float shear; // How far the middle of a row moves along x for each step down.
};

Ellipse ellipseOf(Projected splat) {
    float radius = sqrt(max(squaredRadiusOf(splat), 0));
    return Ellipse(splat.centreAB.xy, radius / vec2(splat.centreAB.z, uintBitsToFloat(splat.appearance.x)),
                   -splat.centreAB.w / splat.centreAB.z);
}

// Grows the ellipse by more than any rounding error. Compilers round the same code differently in different
// passes, even if it is marked `precise`, so the pass that makes room for a splat must be the more generous.
Ellipse withMargin(Ellipse ellipse) {
    float roundingOfCentre =
        1e-6 * (abs(ellipse.centre.x) + abs(ellipse.centre.y) + float(frame.imageSize.x));
    ellipse.radii *= 1.004 + roundingOfCentre / min(ellipse.radii.x, ellipse.radii.y);
    return ellipse;
}

float halfWidthOf(Ellipse ellipse) {
    return length(vec2(ellipse.radii.x, ellipse.shear * ellipse.radii.y));
}

// Returns the first and last of `count` pixels that lie from `low` to `high`. If none does, x exceeds y.
vec2 pixelsBetween(float low, float high, uint count) {
    return vec2(max(ceil(low), 0), min(floor(high), float(count - 1)));
}

vec2 rowsOf(Ellipse ellipse) {
    vec2 ends = ellipse.centre.y + vec2(-ellipse.radii.y, ellipse.radii.y);
    return pixelsBetween(ends.x, ends.y, frame.imageSize.y);
}

vec2 columnsOf(Ellipse ellipse) {
    vec2 ends = ellipse.centre.x + vec2(-1, 1) * halfWidthOf(ellipse);
    return pixelsBetween(ends.x, ends.y, frame.imageSize.x);
}

// Returns the columns that the ellipse reaches between two of its rows. Each side is convex, so its extreme
// lies where the ellipse's own does, or else at the nearer of the two rows.
vec2 columnsOf(Ellipse ellipse, vec2 rows) {
    float lean = ellipse.shear * ellipse.radii.y;
    vec2 band = (rows - ellipse.centre.y) / ellipse.radii.y;
    vec2 heights = clamp(vec2(-lean, lean) / halfWidthOf(ellipse), band.x, band.y);
    vec2 ends = ellipse.centre.x + lean * heights +
                vec2(-1, 1) * ellipse.radii.x * sqrt(max(1 - heights * heights, 0));
    return pixelsBetween(ends.x, ends.y, frame.imageSize.x);
}

#endif
