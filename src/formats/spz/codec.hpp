#pragma once

#include "formats/quantise.hpp"
#include "io/bytes.hpp"

#include <stipple/read.hpp>

// This header has the layout of an SPZ file, and what its bytes stand for.

namespace stipple::inline formats::spz {

inline constexpr std::uint32_t kMagic = 0x5053474E;
inline constexpr std::uint32_t kMaxCount = 0x7FFFFFFF;
inline constexpr std::uint8_t kAntialiased = 1;
inline constexpr std::uint8_t kHasExtensions = 2;

/// Spark sets this flag for a tree of levels. Merged parents lie among the splats, every alpha is halved, and
/// the arrays are followed by each splat's count of children (16 bits) and its first child (32 bits).
inline constexpr std::uint8_t kHasTree = 0x80;

struct Header {
    std::uint32_t magic = kMagic;
    std::uint32_t version = 0;
    std::uint32_t count = 0;
    std::uint8_t shDegree = 0;
    std::uint8_t fractionBits = 0;
    std::uint8_t flags = 0;
    std::uint8_t streamCount = 0;
};

/// The pointer follows the header in version 4. Extension records lie between it and the table.
struct TablePointer {
    std::uint32_t offset = 0;
    std::array<std::uint32_t, 3> reserved{};
};

struct TableEntry {
    std::uint64_t packedSize = 0;
    std::uint64_t size = 0;
};

struct FrameRecord {
    static constexpr std::uint32_t kType = 0xADBE0003;

    std::uint32_t type = kType;
    std::uint32_t length = 4;
    std::uint32_t frame = 0; ///< An index into kFrames.
};

/// Each name says where +x, +y and +z point: right or left, up or down, front or back.
inline constexpr std::array<std::string_view, 17> kFrames{"RUB", "LDB", "RDB", "LUB", "RUB", "LDF",
                                                          "RDF", "LUF", "RUF", "LFD", "RFD", "LFU",
                                                          "RFU", "LBD", "RBD", "LBU", "RBU"};

inline std::uint32_t numberOf(SpzFrame frame) {
    return frame == SpzFrame::rub ? 4 : 6;
}

/// Returns the transform from one of kFrames to a trained PLY's right, down, front.
inline Transform toPlyAxes(std::uint32_t frame) {
    Transform transform{.linear = {}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::size_t direction = std::string_view("RLDUFB").find(kFrames[frame][axis]);
        transform.linear[direction / 2][axis] = direction % 2 == 0 ? 1 : -1;
    }
    return transform;
}

/// The arrays are stored in this order.
inline constexpr std::size_t kPositions = 0, kAlphas = 1, kColours = 2, kScales = 3, kRotations = 4, kSh = 5,
                             kArrayCount = 6;

inline std::array<std::size_t, kArrayCount> bytesPerSplat(const Header& header) {
    return {header.version == 1 ? 6U : 9U,          1, 3, 3, header.version < 3 ? 3U : 4U,
            3 * shCoefficientCount(header.shDegree)};
}

inline constexpr float kColourScale = 0.15F;

inline std::uint8_t packDc(float dc) {
    return roundToByte(255 * (kColourScale * dc + 0.5F));
}

inline float unpackDc(std::uint8_t byte) {
    return (unitFromByte(byte) - 0.5F) / kColourScale;
}

inline std::uint8_t packLogScale(float logScale) {
    return roundToByte(16 * (logScale + 10));
}

inline float unpackLogScale(std::uint8_t byte) {
    return static_cast<float>(byte) / 16 - 10;
}

/// Rounds to a multiple of `step`, which is what lets SH compress.
inline std::uint8_t packSh(float value, int step) {
    const float shifted =
        std::min(std::max(0.0F, 128 * value + 128 + 0.5F * static_cast<float>(step)), 256.0F);
    return static_cast<std::uint8_t>(std::min(static_cast<int>(shifted) & -step, 255));
}

inline float unpackSh(std::uint8_t byte) {
    return static_cast<float>(byte - 128) / 128;
}

/// Packs the smallest three of x, y, z, w, each as a sign and nine bits.
inline std::uint32_t packRotation(const std::array<float, 4>& q) {
    const SmallestThree three = SmallestThree::of({q[1], q[2], q[3], q[0]});
    std::uint32_t word = three.dropped;
    for (const float kept : three.kept)
        word = word << 10 | (kept < 0 ? 512 : 0) |
               roundInto(std::abs(kept) * (511 / SmallestThree::kReach), 511);
    return word;
}

inline std::array<float, 4> unpackRotation(std::uint32_t word) {
    SmallestThree three{.dropped = word >> 30};
    for (int i = 0; i < 3; ++i) {
        const std::uint32_t field = word >> (20 - 10 * i);
        three.kept[i] =
            static_cast<float>(field & 511) * (field & 512 ? -1.0F : 1.0F) * (SmallestThree::kReach / 511);
    }
    const auto [x, y, z, w] = three.whole();
    return {w, x, y, z};
}

/// Versions 1 and 2 store a byte each for x, y and z.
inline std::array<float, 4> unpackEarlyRotation(const std::uint8_t* bytes) {
    const auto component = [&](int i) { return bytes[i] / 127.5 - 1; };
    const double x = component(0), y = component(1), z = component(2);
    const double w = std::sqrt(std::max(0.0, 1 - x * x - y * y - z * z));
    return {static_cast<float>(w), static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
}

} // namespace stipple::inline formats::spz
