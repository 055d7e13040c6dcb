#include "core/colour.hpp"

#include "core/parallel.hpp"
#include "core/rounded.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline core {
namespace {

/// Below this linear value the sRGB curve is a straight line, and above it a power.
constexpr float kToe = 0.0031308F;
constexpr float kToeSlope = 12.92F;
constexpr float kGamma = 2.4F;
constexpr float kOffset = 0.055F;

struct Tangent {
    float value;
    float slope;
};

/// Sends each base colour through a curve, and scales its SH by the curve's slope there.
template <typename Curve>
void mapColours(Splats& splats, const Curve& tangentAt) {
    parallelBlocks(splats.size(), 4096, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            const std::span<float> sh = splats.shOf(i);
            for (std::size_t channel = 0; channel < 3; ++channel) {
                float& dc = splats.items[i].dc[channel];
                const auto [value, slope] = tangentAt(channel, 0.5F + kShDc * dc);
                dc = (value - 0.5F) / kShDc;
                for (std::size_t k = channel; k < sh.size(); k += 3)
                    sh[k] *= slope;
            }
        }
    });
}

} // namespace

float linearFromSrgb(float encoded) {
    return encoded > kToe * kToeSlope ? rounded::pow((encoded + kOffset) / (1 + kOffset), kGamma)
                                      : encoded / kToeSlope;
}

float srgbFromLinear(float linear) {
    return linear > kToe ? (1 + kOffset) * rounded::pow(linear, 1 / kGamma) - kOffset : kToeSlope * linear;
}

void bakeGain(Splats& splats, const Vec3& gain) {
    if (gain == Vec3{1, 1, 1})
        return;
    std::array<float, 3> slopes{};
    for (std::size_t channel = 0; channel < 3; ++channel)
        slopes[channel] = static_cast<float>(rounded::pow(gain[channel], 1 / kGamma));
    // Above the toe a gain is an affine map of the encoded colour, so SH scale exactly. A base colour below 0
    // shows only where SH lift it, so it takes the same slope.
    mapColours(splats, [&](std::size_t channel, float colour) {
        const float lit = srgbFromLinear(static_cast<float>(gain[channel]) * linearFromSrgb(colour));
        return Tangent{colour > 0 ? lit : slopes[channel] * colour, slopes[channel]};
    });
}

void encodeAsSrgb(Splats& splats) {
    mapColours(splats, [](std::size_t /*channel*/, float linear) {
        const float aboveToe = std::max(linear, kToe);
        return Tangent{srgbFromLinear(linear), (srgbFromLinear(aboveToe) + kOffset) / (kGamma * aboveToe)};
    });
}

} // namespace stipple::inline core
