#include "load/wide_record.hpp"

#include "core/motion.hpp"
#include "core/tangents.hpp"

#include <glm/gtc/packing.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace stipple::inline loading {
namespace {

constexpr float kScaleCodesPerOctave = 1024;
constexpr float kLog2SmallestScale = -40;
constexpr float kLargestHalf = 65504;

/// Rounds by way of a positive number, which needs no library call. `value` must lie within 32767 of zero.
int roundSmall(float value) {
    return static_cast<int>(value + 32768.5F) - 32768;
}

std::array<std::int16_t, 3> encodeRotation(const std::array<float, 4>& rotation) {
    const Tangents tangents(rotation);
    std::array<std::int16_t, 3> codes{};
    for (int axis = 0; axis < 3; ++axis)
        codes[axis] = static_cast<std::int16_t>(roundSmall(tangents.xyz[axis] * 32767));
    return codes;
}

std::uint16_t encodeScale(float logScale) {
    const float code = (logScale * std::numbers::log2e_v<float> - kLog2SmallestScale) * kScaleCodesPerOctave;
    return static_cast<std::uint16_t>(std::clamp(code + 0.5F, 0.0F, 65535.0F));
}

std::uint16_t toHalf(float value) {
    return glm::packHalf1x16(std::clamp(value, -kLargestHalf, kLargestHalf));
}

std::uint32_t encodeTriple(std::span<const float> rgb) {
    const float largest = std::max({std::abs(rgb[0]), std::abs(rgb[1]), std::abs(rgb[2])});
    // The unit is chosen to put the largest channel between 128 and 255.
    const int octave = static_cast<int>(std::bit_cast<std::uint32_t>(largest * (256.0F / 255)) >> 23) - 127;
    const int exponent = std::clamp(octave - 7 + 31, 0, 31);
    const auto inverseUnit = std::bit_cast<float>(static_cast<std::uint32_t>(127 + 31 - exponent) << 23);
    auto word = static_cast<std::uint32_t>(exponent) << 27;
    for (int channel = 0; channel < 3; ++channel)
        word |= (roundSmall(std::clamp(rgb[channel] * inverseUnit, -255.0F, 255.0F)) & 0x1FFU)
                << (9 * channel);
    return word;
}

} // namespace

WideRecord encodeWide(const Splat& splat) {
    WideRecord record{.position = splat.position, .rotation = encodeRotation(splat.rotation)};
    for (int axis = 0; axis < 3; ++axis) {
        record.scale[axis] = encodeScale(splat.logScale[axis]);
        record.rgba[axis] = toHalf(0.5F + kShDc * splat.dc[axis]);
    }
    record.rgba[3] = toHalf(splat.opacity);
    return record;
}

MotionRecord encodeMotion(const Splat& splat, const Motion& motion) {
    const Period window = windowOf(motion);
    const Tick tick = tickOf(motion.time);
    MotionRecord record{.velocity = motion.velocity,
                        .inverseFade = 1 / motion.fade,
                        .tick = tick,
                        .afterTick = static_cast<float>(motion.time - secondsOf(tick)),
                        .start = window.start,
                        .end = window.end,
                        .acceleration = motion.acceleration,
                        .jerk = motion.jerk};
    if (motion.spin != Motion{}.spin) {
        const glm::vec4 spin = Tangents(splat.rotation).spinOf(motion.spin);
        record.spin = {toHalf(spin[1]), toHalf(spin[2]), toHalf(spin[3]), toHalf(spin[0])};
    }
    return record;
}

float visibleSigmas(float opacity) {
    return std::sqrt(2 * std::log(std::max(255 * opacity, 1.0F)));
}

float reachOf(const WideRecord& record) {
    const auto largestCode = static_cast<float>(std::ranges::max(record.scale));
    return std::exp2(largestCode / kScaleCodesPerOctave + kLog2SmallestScale) *
           visibleSigmas(std::max(glm::unpackHalf1x16(record.rgba[3]), 1.0F));
}

void encodeWideSh(std::span<const float> sh, std::span<std::uint32_t> words) {
    for (std::size_t word = 0; word < words.size(); ++word)
        words[word] = 3 * word < sh.size() ? encodeTriple(sh.subspan(3 * word, 3)) : 0;
}

} // namespace stipple::inline loading
