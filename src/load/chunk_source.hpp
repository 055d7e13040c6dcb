#pragma once

#include "cook/training_pixels.hpp"
#include "load/asset_facts.hpp"
#include "select/chunk_tree.hpp"

#include <cstddef>
#include <string_view>

namespace stipple::inline loading {

/// Fine, then coarser. 0 where a chunk lacks a level.
using LevelCounts = std::array<std::uint32_t, kMaxLevels>;

/// What packed records count from.
struct LevelRanges {
    glm::vec3 low{0};
    glm::vec3 high{0};
    float logScaleMin = 0;
    float logScaleMax = 0;
};

struct ChunkShape {
    /// Of all its levels.
    Extent extent;
    float fineReach = 0;
    FilterScale filterScale;

    /// If its splats move, their motions start so far after their records, and each takes so much.
    std::uint32_t motionOffset = 0;
    std::uint32_t motionBytes = 0;

    std::array<LevelRanges, kMaxLevels> ranges{};

    /// Of its splats.
    std::size_t hash = 0;
};

/// An asset as chunks in one of the pool's encodings. Nothing past this knows what the file was.
class ChunkSource {
public:
    virtual ~ChunkSource() = default;

    virtual const AssetFacts& facts() const = 0;
    virtual LevelCounts counts(std::size_t chunk) const = 0;

    /// Fills `records` with those of every level in turn and then any motions, and `sh`. Both have just the
    /// room. Different chunks may be read at the same time.
    virtual ChunkShape read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) = 0;

    /// Once every chunk has been read.
    virtual std::vector<Surfel> sample() const = 0;
};

inline std::size_t hashOf(std::span<const std::byte> bytes) {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

} // namespace stipple::inline loading
