#pragma once

#include "core/rounded.hpp"

#include <stipple/splats.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

// Several formats share these encodings.

namespace stipple::inline formats {

/// Returns the nearest whole number from 0 to `max`. NaN gives 0.
inline std::uint32_t roundInto(float value, std::uint32_t max) {
    return static_cast<std::uint32_t>(std::lrint(std::min(std::max(0.0F, value), static_cast<float>(max))));
}

inline std::uint8_t roundToByte(float value) {
    return static_cast<std::uint8_t>(roundInto(value, 255));
}

inline float unitFromByte(std::uint8_t byte) {
    return static_cast<float>(byte) / 255;
}

inline float colourFromDc(float dc) {
    return 0.5F + kShDc * dc;
}

inline float dcFromColour(float colour) {
    return (colour - 0.5F) / kShDc;
}

inline float sigmoid(float logit) {
    return 1 / (1 + rounded::exp(-logit));
}

/// The result is finite even for 0 and 1, since many tools cannot read infinities. Opacity above 1 is
/// clamped.
inline float logitOf(float opacity) {
    return opacity >= 1 ? 20 : std::max(-40.0F, rounded::log(opacity / (1 - opacity)));
}

/// Holds a unit quaternion less its largest component, which is taken to be positive.
struct SmallestThree {
    /// No kept component is larger.
    static constexpr float kReach = std::numbers::sqrt2_v<float> / 2;

    std::uint32_t dropped = 0;
    std::array<float, 3> kept{};

    static SmallestThree of(const std::array<float, 4>& q) {
        SmallestThree three;
        for (std::uint32_t i = 1; i < 4; ++i)
            three.dropped = std::abs(q[i]) > std::abs(q[three.dropped]) ? i : three.dropped;
        const float sign = std::copysign(1.0F, q[three.dropped]);
        for (std::uint32_t i = 0; i < 3; ++i)
            three.kept[i] = sign * q[i + (i >= three.dropped ? 1 : 0)];
        return three;
    }

    std::array<float, 4> whole() const {
        std::array<float, 4> q{};
        for (std::uint32_t i = 0; i < 3; ++i)
            q[i + (i >= dropped ? 1 : 0)] = kept[i];
        q[dropped] = std::sqrt(std::max(0.0F, 1 - kept[0] * kept[0] - kept[1] * kept[1] - kept[2] * kept[2]));
        return q;
    }
};

} // namespace stipple::inline formats
