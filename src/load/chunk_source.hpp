#pragma once

#include "cook/training_pixels.hpp"
#include "load/asset_facts.hpp"
#include "select/chunk_tree.hpp"

#include <cstddef>
#include <string_view>

namespace stipple::inline loading {

/// The splat counts run from the fine level to the coarsest, with 0 where a chunk lacks a level.
using LevelCounts = std::array<std::uint32_t, kMaxLevels>;

/// Packed records are quantised within these ranges.
struct LevelRanges {
    glm::vec3 low{0};
    glm::vec3 high{0};
    float logScaleMin = 0;
    float logScaleMax = 0;
};

struct ChunkShape {
    /// The extent covers all of the chunk's levels.
    Extent extent;
    float fineReach = 0;
    FilterScale filterScale;

    /// If the splats move, their motions start `motionOffset` bytes after their records, and each takes
    /// `motionBytes`.
    std::uint32_t motionOffset = 0;
    std::uint32_t motionBytes = 0;

    std::array<LevelRanges, kMaxLevels> ranges{};

    /// The hash is taken over the chunk's splats.
    std::size_t hash = 0;
};

/// A ChunkSource gives an asset as chunks in one of the pool's encodings. Later stages do not know the file's
/// format.
class ChunkSource {
public:
    virtual ~ChunkSource() = default;

    virtual const AssetFacts& facts() const = 0;
    virtual LevelCounts counts(std::size_t chunk) const = 0;

    /// Fills `records` with the records of every level in turn and then any motions, and `sh` with the SH.
    /// Both have exactly the size needed. Different chunks may be read at the same time.
    virtual ChunkShape read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) = 0;

    /// Returns a sample of the splats. Every chunk must have been read first.
    virtual std::vector<Surfel> sample() const = 0;
};

inline std::size_t hashOf(std::span<const std::byte> bytes) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

} // namespace stipple::inline loading
