#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

// What it costs to draw two clusters of splats as one Gaussian. Free of branches and library calls, so that
// loops over it vectorise and give the same bits on every machine.

namespace stipple {

/// The moments of some splats, each weighted by what it adds to the picture.
struct Cluster {
    float weight;
    float x, y, z;
    float xx, yy, zz, xy, xz, yz;
    float red, green, blue;
    float logVolume; ///< `logVolumeOf` this, kept because every pairing needs it.
};

/// Within 0.001, and continuous.
inline float roughLog2(float value) {
    const auto bits = std::bit_cast<std::int32_t>(value);
    const float fraction = std::bit_cast<float>((bits & 0x007fffff) | 0x3f800000) - 1;
    return static_cast<float>((bits >> 23) - 127) +
           fraction * (1.42286530F + fraction * (-0.58208556F + fraction * 0.15922026F));
}

/// The log determinant of the covariance, thickened: how thin a thin splat is cannot be seen.
inline float logVolumeOf(const Cluster& c) {
    constexpr float kThickening = 0.02F;
    const float trace = c.xx + c.yy + c.zz;
    const float unit = 1 / trace;
    const float xx = c.xx * unit + kThickening;
    const float yy = c.yy * unit + kThickening;
    const float zz = c.zz * unit + kThickening;
    const float xy = c.xy * unit;
    const float xz = c.xz * unit;
    const float yz = c.yz * unit;
    const float determinant = xx * (yy * zz - yz * yz) + xy * (2 * yz * xz - xy * zz) - xz * xz * yy;
    return roughLog2(determinant) + 3 * roughLog2(trace);
}

inline Cluster unite(const Cluster& a, const Cluster& b) {
    const float weight = a.weight + b.weight;
    const float share = b.weight / weight;
    const float spread = share * (1 - share);
    const auto mix = [share](float from, float to) { return from + share * (to - from); };
    const float dx = b.x - a.x;
    const float dy = b.y - a.y;
    const float dz = b.z - a.z;
    Cluster both{.weight = weight,
                 .x = mix(a.x, b.x),
                 .y = mix(a.y, b.y),
                 .z = mix(a.z, b.z),
                 .xx = mix(a.xx, b.xx) + spread * dx * dx,
                 .yy = mix(a.yy, b.yy) + spread * dy * dy,
                 .zz = mix(a.zz, b.zz) + spread * dz * dz,
                 .xy = mix(a.xy, b.xy) + spread * dx * dy,
                 .xz = mix(a.xz, b.xz) + spread * dx * dz,
                 .yz = mix(a.yz, b.yz) + spread * dy * dz,
                 .red = mix(a.red, b.red),
                 .green = mix(a.green, b.green),
                 .blue = mix(a.blue, b.blue)};
    both.logVolume = logVolumeOf(both);
    return both;
}

/// Runnalls' bound on the divergence of the shapes, plus Ward's measure of the colours.
inline float mergeCost(const Cluster& a, const Cluster& b) {
    constexpr float kColourWeight = 30;
    const Cluster both = unite(a, b);
    const float shape = a.weight * (both.logVolume - a.logVolume) + b.weight * (both.logVolume - b.logVolume);
    const float red = a.red - b.red;
    const float green = a.green - b.green;
    const float blue = a.blue - b.blue;
    const float colour = a.weight * (b.weight / both.weight) * (red * red + green * green + blue * blue);
    return shape + kColourWeight * colour;
}

} // namespace stipple
