#pragma once

#include <stipple/splats.hpp>

#include <array>
#include <cstdint>
#include <span>

// A wide record is the pool's encoding of splats that did not come packed for it. It is wide enough for
// whatever real captures hold: colour outside 0..1, large SH, opacity above 1. render/passes/decode.glsl
// reads it.

namespace stipple::inline loading {

inline constexpr int kMaxDrawnShDegree = 3;

struct WideRecord {
    std::array<float, 3> position;

    /// The rotation is stored as its Tangents, in signed fractions of 32767.
    std::array<std::int16_t, 3> rotation;

    /// A standard deviation is exp2(code / 1024 - 40), or 0 for code 0.
    std::array<std::uint16_t, 3> scale;

    /// Base colour and opacity are stored as half floats.
    std::array<std::uint16_t, 4> rgba;
};
static_assert(sizeof(WideRecord) == 32);

WideRecord encodeWide(const Splat& splat);

/// A MotionRecord says how a splat of a clip moves. Where no splat of a chunk curves, only the first half of
/// each is stored.
struct MotionRecord {
    static constexpr std::uint32_t kStraightBytes = 32;

    static std::uint32_t bytesFor(bool curves) { return curves ? sizeof(MotionRecord) : kStraightBytes; }

    std::array<float, 3> velocity;
    float inverseFade;

    /// The splat's time is `afterTick` seconds after `tick`, which keeps it precise in a clip of any length.
    std::uint32_t tick;
    float afterTick;

    /// The start and the end are in ticks.
    std::uint32_t start;
    std::uint32_t end;

    std::array<float, 3> acceleration;
    std::array<float, 3> jerk;

    /// These half floats are added to x, y, z and 1 of the rotation each second.
    std::array<std::uint16_t, 4> spin;
};
static_assert(sizeof(MotionRecord) == 64);

MotionRecord encodeMotion(const Splat& splat, const Motion& motion);

/// Returns how far from its centre a splat of opacity `opacity` is visible, in standard deviations.
float visibleSigmas(float opacity);

/// Returns how far from its centre the record's splat is visible, taking its opacity to be at least 1.
float reachOf(const WideRecord& record);

/// Each coefficient takes one word, padded so that a splat's SH are whole 16-byte loads.
constexpr std::size_t wideShWords(int degree) {
    return degree == 0 ? 0 : std::size_t{2} << degree;
}

/// Packs each red, green and blue triple of `sh` into a word: three signed 9-bit mantissas from bit 0, and
/// above them a shared exponent e, for a unit of exp2(e - 31). `words` beyond the triples are zeroed.
void encodeWideSh(std::span<const float> sh, std::span<std::uint32_t> words);

} // namespace stipple::inline loading
