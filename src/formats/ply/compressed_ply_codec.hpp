#pragma once

#include "formats/quantise.hpp"

#include <span>
#include <string_view>

namespace stipple::inline formats::compressed {

using Triple = std::array<float, 3>;
using Bits = std::array<int, 3>;

inline constexpr Bits kWideBits{11, 10, 11};
inline constexpr Bits kColourBits{8, 8, 8};
inline constexpr Bits kRotationBits{10, 10, 10};

/// A flat axis is stored as this thin.
inline constexpr float kLogScaleReach = 20;

/// A range quantises three values between its ends, and packs them from the high bits down.
struct Range {
    Triple min{};
    Triple max{};

    std::uint32_t pack(const Triple& values, const Bits& bits) const {
        std::uint32_t word = 0;
        for (int i = 0; i < 3; ++i) {
            const std::uint32_t top = (1U << bits[i]) - 1;
            word = word << bits[i] |
                   roundInto((values[i] - min[i]) / (max[i] - min[i]) * static_cast<float>(top), top);
        }
        return word;
    }

    Triple unpack(std::uint32_t word, const Bits& bits) const {
        Triple values{};
        for (int i = 2; i >= 0; word >>= bits[i--]) {
            const std::uint32_t top = (1U << bits[i]) - 1;
            const double share = static_cast<double>(word & top) / top;
            values[i] = static_cast<float>(min[i] * (1 - share) + max[i] * share);
        }
        return values;
    }

    template <typename Values>
    static Range around(std::span<const Splat> splats, const Values& valuesOf) {
        Range range{valuesOf(splats[0]), valuesOf(splats[0])};
        for (const Splat& splat : splats) {
            const Triple values = valuesOf(splat);
            for (int i = 0; i < 3; ++i) {
                range.min[i] = std::min(range.min[i], values[i]);
                range.max[i] = std::max(range.max[i], values[i]);
            }
        }
        return range;
    }
};

inline constexpr Range kRotationRange{
    {-SmallestThree::kReach, -SmallestThree::kReach, -SmallestThree::kReach},
    {SmallestThree::kReach, SmallestThree::kReach, SmallestThree::kReach}};

struct Vertex {
    static constexpr std::array<std::string_view, 4> kNames{"packed_position", "packed_rotation",
                                                            "packed_scale", "packed_color"};
    std::uint32_t position, rotation, scale, colour;
};

struct Chunk {
    static constexpr std::array<std::string_view, 18> kNames{
        "min_x",       "min_y",       "min_z",       "max_x",       "max_y",       "max_z",
        "min_scale_x", "min_scale_y", "min_scale_z", "max_scale_x", "max_scale_y", "max_scale_z",
        "min_r",       "min_g",       "min_b",       "max_r",       "max_g",       "max_b"};

    /// Early files stop before the colour range.
    static constexpr std::size_t kRequiredNames = 12;

    Range position;
    Range logScale;
    Range colour{{0, 0, 0}, {1, 1, 1}};

    static Triple colourOf(const Splat& splat) {
        return {colourFromDc(splat.dc[0]), colourFromDc(splat.dc[1]), colourFromDc(splat.dc[2])};
    }

    static Chunk around(std::span<const Splat> splats) {
        Chunk chunk{Range::around(splats, [](const Splat& splat) { return splat.position; }),
                    Range::around(splats, [](const Splat& splat) { return splat.logScale; }),
                    Range::around(splats, colourOf)};
        for (Triple* end : {&chunk.logScale.min, &chunk.logScale.max})
            for (float& value : *end)
                value = std::clamp(value, -kLogScaleReach, kLogScaleReach);
        // With its ends half a step inside, a range is shared out evenly among all 256 codes.
        for (int i = 0; i < 3; ++i) {
            const float halfStep = chunk.colour.max[i] / 512 - chunk.colour.min[i] / 512;
            chunk.colour.min[i] += halfStep;
            chunk.colour.max[i] -= halfStep;
        }
        return chunk;
    }

    Vertex pack(const Splat& splat) const {
        const SmallestThree three = SmallestThree::of(splat.rotation);
        return {position.pack(splat.position, kWideBits),
                three.dropped << 30 | kRotationRange.pack(three.kept, kRotationBits),
                logScale.pack(splat.logScale, kWideBits),
                colour.pack(colourOf(splat), kColourBits) << 8 | roundToByte(255 * splat.opacity)};
    }

    Splat unpack(const Vertex& vertex) const {
        const auto [red, green, blue] = colour.unpack(vertex.colour >> 8, kColourBits);
        return {position.unpack(vertex.position, kWideBits),
                logScale.unpack(vertex.scale, kWideBits),
                SmallestThree{vertex.rotation >> 30, kRotationRange.unpack(vertex.rotation, kRotationBits)}
                    .whole(),
                {dcFromColour(red), dcFromColour(green), dcFromColour(blue)},
                unitFromByte(vertex.colour & 0xFF)};
    }
};

inline std::uint8_t packSh(float value) {
    return static_cast<std::uint8_t>(static_cast<int>(std::min(std::max(0.0F, 32 * value + 128), 255.0F)));
}

inline float unpackSh(std::uint8_t byte) {
    if (byte == 0 || byte == 255)
        return byte == 0 ? -4 : 4;
    return (static_cast<float>(byte) - 127.5F) / 32;
}

} // namespace stipple::inline formats::compressed
