#pragma once

#include "io/bytes.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

// This header has version 3 of Untold Engine's splat container, as it lies on disk. docs/untoldgs.md
// describes it.

namespace stipple::inline formats::untoldgs {

inline constexpr std::array<char, 4> kMagic{'U', 'T', 'G', 'S'};
inline constexpr std::uint32_t kVersion = 3;
inline constexpr std::size_t kHeaderBytes = 256;
inline constexpr std::uint32_t kRecordBytes = 16;
inline constexpr std::uint32_t kPageBytes = 16384;
inline constexpr int kMaxDegree = 3;
inline constexpr int kMaxLog2ChunkSplats = 14;
inline constexpr int kMaxCoarseLevels = 2;
inline constexpr std::uint32_t kMaxNodes = 65535;
inline constexpr std::uint32_t kNoChild = 0xFFFFFFFF;

inline constexpr std::uint32_t kHasSh = 0x01;
inline constexpr std::uint32_t kHasShPalette = 0x02;
inline constexpr std::uint32_t kAntialiased = 0x04;
inline constexpr std::uint32_t kEnvironment = 0x08;
inline constexpr std::uint32_t kHasCoarseLevels = 0x10;

/// These are values of `coordinateSystem` and `colorSpace`. Every known cook writes 0, whatever the capture.
inline constexpr std::uint8_t kRightDownFront = 1;
inline constexpr std::uint8_t kLinear = 1;

constexpr std::uint64_t padToPages(std::uint64_t bytes) {
    return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
}

struct Box {
    std::array<float, 3> min{};
    std::array<float, 3> max{};

    /// The box is inside out, so that the first thing included is all it holds.
    static constexpr Box empty() {
        constexpr float kFar = std::numeric_limits<float>::infinity();
        return {{kFar, kFar, kFar}, {-kFar, -kFar, -kFar}};
    }

    void include(const Box& other) {
        for (int axis = 0; axis < 3; ++axis) {
            min[axis] = std::min(min[axis], other.min[axis]);
            max[axis] = std::max(max[axis], other.max[axis]);
        }
    }

    bool operator==(const Box&) const = default;
};

struct Header {
    std::array<char, 4> magic = kMagic;
    std::uint32_t version = kVersion;
    std::uint32_t flags = 0;
    std::uint8_t shDegree = 0; ///< It counts only with kHasSh: use storedShDegree().
    std::uint8_t coordinateSystem = 0;
    std::uint8_t colorSpace = 0;
    std::uint8_t log2ChunkSplats = 10;
    std::uint32_t splatCount = 0;
    std::uint32_t chunkCount = 0;
    std::uint32_t nodeCount = 0;
    std::uint8_t lodLevels = 1;
    Box centreBox;
    Box assetBox; ///< The box includes the splats' size, and is the same in every tier.
    float meanSquaredSplatExtent = 0;
    float captureExposureEv = 0;
    std::array<float, 3> captureWhiteBalance{1, 1, 1};

    /// The matrix is stored column after column, and has already been applied to the splats.
    std::array<float, 16> splatToMesh{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};

    std::uint64_t chunkIndexOffset = 0;
    std::uint64_t nodeTreeOffset = 0;
    std::uint64_t paletteOffset = 0;
    std::uint64_t payloadOffset = 0;
    std::uint64_t fileSize = 0;

    /// These fields are all zero without kHasCoarseLevels.
    struct Coarse {
        std::uint64_t indexOffset = 0;
        std::uint64_t payloadOffset = 0;
        std::uint32_t recordCount = 0;
        std::uint8_t levelCount = 0;
        std::array<std::uint8_t, kMaxCoarseLevels> ratioLog2{};
        std::uint8_t flags = 0;

        bool operator==(const Coarse&) const = default;
    } coarse;

    int storedShDegree() const { return flags & kHasSh ? shDegree : 0; }
    std::uint32_t chunkCapacity() const { return 1U << log2ChunkSplats; }

    /// Returns the direction of the sky, if the header shows it.
    std::optional<std::array<double, 3>> up() const;

    bool operator==(const Header&) const = default;
};

/// An entry describes a chunk at one level: 0 is the fine splats, and 1 and 2 are its coarse stand-ins.
struct ChunkEntry {
    std::uint64_t payloadOffset = 0;
    std::uint32_t payloadBytes = 0; ///< With padding.
    std::uint32_t coreBytes = 0;    ///< The SH bytes follow this many bytes of records.
    std::uint32_t splatCount = 0;   ///< It is 0 where a chunk lacks a coarse level.
    std::uint16_t level = 0;
    std::uint16_t node = 0;
    Box box; ///< The box holds the centres.
    float logScaleMin = 0;
    float logScaleMax = 0;
    std::uint32_t fineChunk = 0; ///< Only coarse entries set it.
    std::uint32_t crc = 0;

    bool operator==(const ChunkEntry&) const = default;
};

struct Node {
    Box box; ///< The box holds the centres.
    std::array<std::uint32_t, 2> children{kNoChild, kNoChild};
    std::uint32_t firstChunk = 0;
    std::uint32_t chunkCount = 0;

    /// The error is how far merging has moved what is seen here, in scene units, and never less than in a
    /// child. Untold Engine's own cook leaves it 0.
    float geometricError = 0;

    std::uint32_t visibilityMaskOffset = 0;

    bool operator==(const Node&) const = default;
};

static_assert(sizeof(ChunkEntry) == 64 && sizeof(Node) == 48, "these are copied to and from files whole");

/// The index is all of a file but its payloads.
struct Index {
    Header header;

    /// The fine entries come first, then those of each coarse level. Every list has one entry per chunk.
    std::vector<std::vector<ChunkEntry>> levels;

    std::vector<Node> nodes;

    bool operator==(const Index&) const = default;
};

using HeaderBytes = std::array<std::uint8_t, kHeaderBytes>;

HeaderBytes packHeader(const Header& header);

/// Checks nothing: see checkHeader().
Header unpackHeader(const HeaderBytes& bytes);

} // namespace stipple::inline formats::untoldgs
