// Over a background b, a splat of colour c and opacity a changes a pixel by a (c - b). So a colour too bright
// to store can give most of the same light as a dimmer one of greater opacity, and an opacity too great to
// store can cover as much as a wider splat. The chunk's mean colour stands in for the background.

#include "cook/fit_ranges.hpp"

#include "cook/merge.hpp"
#include "core/rounded.hpp"
#include "core/sh.hpp"
#include "core/simd_targets.hpp"
#include "formats/quantise.hpp"
#include "formats/untoldgs/codec.hpp"

#include <hwy/highway.h>

#include <algorithm>
#include <numbers>

namespace stipple::inline cooking {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 4> kFloats;

/// Real backgrounds differ from the mean colour by this much, squared and summed over channels. It holds the
/// gain back, since what a splat gains in opacity it also hides of them.
constexpr float kBackgroundVariance = 0.15F;

/// No axis is stored thinner than e^-10 of the length of the chunk's shortest splat.
constexpr float kMaxLogThinness = 10;

/// Splats shorter than this along every axis are points, with no length to speak of.
constexpr float kLogPointLength = -40;

/// A colour no further out of range than this is only rounded.
constexpr float kHalfStep = 0.5F / 255;

constexpr std::size_t kDirections = 48;
constexpr std::size_t kTerms = 1 + shCoefficientCount(untoldgs::kMaxDegree);
constexpr int kShRounds = 2;

/// A sphere holds one value for each of some evenly spread directions.
using Sphere = std::array<float, kDirections>;

glm::vec3 colourOf(const Splat& splat) {
    return 0.5F + kShDc * toGlm(splat.dc);
}

glm::vec3 meanColour(const Splats& chunk) {
    glm::vec3 sum(0);
    float weight = std::numeric_limits<float>::min();
    for (const Splat& splat : chunk.items) {
        sum += splat.opacity * glm::clamp(colourOf(splat), 0.0F, 1.0F);
        weight += splat.opacity;
    }
    return sum / weight;
}

/// Returns the factor on opacity with the least squared error, once the channels that are still too bright
/// are clipped.
float opacityGainFor(const glm::vec3& colour, const glm::vec3& background) {
    const glm::vec3 room = 1.0F - background;
    float gain = 1;
    for (int round = 0; round < 3; ++round) {
        const glm::vec3 clipped(glm::greaterThan(colour - background, gain * room));
        gain = 1 + glm::dot(clipped * room, colour - 1.0F) /
                       (glm::dot(clipped * room, room) + kBackgroundVariance);
    }
    return gain;
}

/// Returns opacity times area, once a splat of this opacity and unit area has been made storable.
float coverageAt(float opacity) {
    Splat splat{.opacity = opacity};
    capOpacity(splat, 1);
    return splat.opacity * rounded::exp(2 * splat.logScale[0]);
}

void tradeBrightnessForOpacity(Splat& splat, std::span<float> sh, const glm::vec3& background) {
    // Renderers clip colour at 0 after they add SH.
    const glm::vec3 colour = sh.empty() ? glm::max(colourOf(splat), 0.0F) : colourOf(splat);
    const float opacity = splat.opacity * opacityGainFor(colour, background);
    const float dimming = coverageAt(splat.opacity) / coverageAt(opacity);
    splat.opacity = opacity;
    splat.dc = toArray((glm::mix(background, colour, dimming) - 0.5F) / kShDc);
    for (float& value : sh)
        value *= dimming;
}

/// The basis samples each SH function, band 0 included, on a Fibonacci lattice. It is kept transposed too, so
/// that sums over either index are vector code.
struct SampledBasis {
    std::array<Sphere, kTerms> byTerm{};
    std::array<std::array<float, kTerms>, kDirections> byDirection{};

    SampledBasis() {
        for (std::size_t i = 0; i < kDirections; ++i) {
            const double z = 1 - static_cast<double>(2 * i + 1) / kDirections;
            const double angle = 2 * std::numbers::pi * std::numbers::phi * static_cast<double>(i);
            const double radius = std::sqrt(1 - z * z);
            const auto values = shBasis({radius * std::cos(angle), radius * std::sin(angle), z});
            for (std::size_t term = 0; term < kTerms; ++term)
                byTerm[term][i] = byDirection[i][term] =
                    term == 0 ? kShDc : static_cast<float>(values[term - 1]);
        }
    }
};

/// Returns the sum of the first rows, each times its weight. `Width` is a multiple of 16.
template <std::size_t Width, std::size_t Height>
HWY_ATTR std::array<float, Width> combine(const std::array<std::array<float, Width>, Height>& rows,
                                          std::span<const float> weights) {
    std::array<float, Width> sums;
    for (std::size_t first = 0; first < Width; first += 4 * hn::Lanes(kFloats)) {
        std::array parts{hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats), hn::Zero(kFloats)};
        for (std::size_t row = 0; row < weights.size(); ++row)
            for (std::size_t i = 0; i < 4; ++i)
                parts[i] += hn::Set(kFloats, weights[row]) *
                            hn::LoadU(kFloats, &rows[row][first + i * hn::Lanes(kFloats)]);
        for (std::size_t i = 0; i < 4; ++i)
            hn::StoreU(parts[i], kFloats, &sums[first + i * hn::Lanes(kFloats)]);
    }
    return sums;
}

/// Whatever is below 0 looks black, so two such values do not differ.
HWY_ATTR Sphere shortfall(const Sphere& wanted, Sphere seen) {
    for (std::size_t i = 0; i < kDirections; i += hn::Lanes(kFloats)) {
        const auto goal = hn::LoadU(kFloats, &wanted[i]), value = hn::LoadU(kFloats, &seen[i]);
        hn::StoreU(hn::IfThenElse(goal > hn::Zero(kFloats), goal - value, hn::Neg(hn::ZeroIfNegative(value))),
                   kFloats, &seen[i]);
    }
    return seen;
}

/// Brings one channel's terms, whose first is its base colour over kShDc, into range with the least change to
/// what is seen from all around, by projected gradient descent. Clipping a base colour below 0 and leaving
/// the rest would bring out lobes that the capture kept below black.
void refitChannel(std::span<float> terms) {
    static const SampledBasis basis;
    const Sphere wanted = combine(basis.byTerm, terms);
    terms[0] = std::clamp(terms[0], 0.0F, 1 / kShDc);
    for (int round = 0; round < kShRounds; ++round) {
        const auto steps = combine(basis.byDirection, shortfall(wanted, combine(basis.byTerm, terms)));
        for (std::size_t term = 0; term < terms.size(); ++term)
            terms[term] += steps[term] * (4 * std::numbers::pi_v<float> / kDirections);
        terms[0] = std::clamp(terms[0], 0.0F, 1 / kShDc);
    }
}

void refitDarkChannels(Splat& splat, std::span<float> sh) {
    const std::size_t coefficients = sh.size() / 3;
    for (std::size_t channel = 0; channel < 3; ++channel) {
        std::array<float, kTerms> terms{colourFromDc(splat.dc[channel]) / kShDc};
        if (terms[0] * kShDc >= -kHalfStep)
            continue;
        for (std::size_t k = 0; k < coefficients; ++k)
            terms[1 + k] = sh[3 * k + channel];
        refitChannel(std::span(terms).first(1 + coefficients));
        splat.dc[channel] = dcFromColour(terms[0] * kShDc);
        for (std::size_t k = 0; k < coefficients; ++k)
            sh[3 * k + channel] = terms[1 + k];
    }
}

/// One range of scales serves a whole chunk, and a flat axis would stretch it tenfold.
void limitThinness(Splats& chunk) {
    float shortest = std::numeric_limits<float>::infinity();
    for (const Splat& splat : chunk.items)
        if (const float length = std::ranges::max(splat.logScale); length > kLogPointLength)
            shortest = std::min(shortest, length);
    const float floor = std::isinf(shortest) ? kLogPointLength : shortest - kMaxLogThinness;
    for (Splat& splat : chunk.items)
        for (float& logScale : splat.logScale)
            logScale = std::max(logScale, floor);
}

} // namespace

void fitToUntoldgs(Splats& chunk) {
    const glm::vec3 background = meanColour(chunk);
    for (std::size_t i = 0; i < chunk.size(); ++i) {
        Splat& splat = chunk.items[i];
        if (colourFromDc(std::ranges::max(splat.dc)) > 1 + kHalfStep && splat.opacity > 0)
            tradeBrightnessForOpacity(splat, chunk.shOf(i), background);
        capOpacity(splat, 1);
        if (chunk.shDegree > 0)
            refitDarkChannels(splat, chunk.shOf(i));
    }
    limitThinness(chunk);
}

} // namespace stipple::inline cooking
