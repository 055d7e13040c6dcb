#pragma once

#include "core/rounded.hpp"
#include "formats/quantise.hpp"

#include <string_view>

// This header says what the bytes of a SOG's texels stand for.

namespace stipple::inline formats {

/// A texel is red, green, blue and alpha.
using Texel = std::array<std::uint8_t, 4>;

/// These are the values of "model", indexed by SplatModel.
inline constexpr std::array<std::string_view, 3> kSogModels{"default", "antialiased", "2dgs"};

/// Each row of the SH palette image holds this many entries.
inline constexpr std::size_t kSogPaletteColumns = 64;

/// Positions are quantised as `sign(p) ln(1 + |p|)`.
inline double sogLogOfPosition(double position) {
    return std::copysign(std::log1p(std::abs(position)), position);
}

inline float sogPositionFromLog(double value) {
    return static_cast<float>(std::copysign(std::exp(std::abs(value)) - 1, value));
}

/// Versions 1 and 2 store the smallest three, with 252 plus the dropped index in alpha.
inline Texel sogSmallestThreeOf(const std::array<float, 4>& rotation) {
    const SmallestThree three = SmallestThree::of(rotation);
    const auto byte = [&](int i) {
        return roundToByte(127.5F * (three.kept[i] / SmallestThree::kReach + 1));
    };
    return {byte(0), byte(1), byte(2), static_cast<std::uint8_t>(252 + three.dropped)};
}

inline std::array<float, 4> sogRotationFromSmallestThree(const Texel& texel) {
    if (texel[3] < 252)
        return {1, 0, 0, 0};
    SmallestThree three{.dropped = texel[3] - 252U};
    for (int i = 0; i < 3; ++i)
        three.kept[i] = (2 * unitFromByte(texel[i]) - 1) * SmallestThree::kReach;
    return three.whole();
}

/// Version 3 stores the axis, scaled by the angle in half turns.
inline Texel sogExponentialMapOf(const std::array<float, 4>& rotation) {
    const auto [w, x, y, z] = rotation;
    const float sine = std::sqrt(x * x + y * y + z * z);
    const float halfTurns = 2 * rounded::atan2(sine, std::abs(w)) / std::numbers::pi_v<float>;
    const float scale = sine > 0 ? std::copysign(127 * halfTurns / sine, w) : 0;
    return {roundToByte(128 + scale * x), roundToByte(128 + scale * y), roundToByte(128 + scale * z), 255};
}

inline std::array<float, 4> sogRotationFromExponentialMap(const Texel& texel) {
    const auto component = [&](int i) { return static_cast<float>(texel[i] - 128) / 127; };
    const float x = component(0), y = component(1), z = component(2);
    const float length = std::sqrt(x * x + y * y + z * z);
    if (length == 0)
        return {1, 0, 0, 0};
    const float halfAngle = length * std::numbers::pi_v<float> / 2;
    const float scale = rounded::sin(halfAngle) / length;
    return {rounded::cos(halfAngle), x * scale, y * scale, z * scale};
}

/// Version 3 stores a square root, with room above 1.
inline std::uint8_t sogRootOfOpacity(float opacity) {
    return roundToByte(204 * std::sqrt(opacity));
}

inline float sogOpacityFromRoot(std::uint8_t byte) {
    const float root = static_cast<float>(byte) / 204;
    return root * root;
}

} // namespace stipple::inline formats
