#pragma once

#include "formats/view_hints.hpp"

#include <stipple/geometry.hpp>
#include <stipple/splats.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace stipple::inline loading {

/// A chunk has its fine splats, and up to two merged stand-ins for them.
inline constexpr std::size_t kMaxLevels = 3;

enum class Encoding {
    wide,   ///< See load/wide_record.hpp.
    packed, ///< As in a .untoldgs file.
};

/// AssetFacts holds what a scene knows of an asset before its splats are in the pool.
struct AssetFacts {
    std::uint64_t count = 0;
    std::uint64_t coarseCount = 0;

    /// A tree counts only the chunks of its linked assets, since its own come and go.
    std::uint64_t chunkCount = 0;

    /// Whether every chunk has its most important splats first, so that it may be cut short.
    bool isOrdered = false;

    /// Asset::isCooked() returns this flag.
    bool isCooked = false;

    /// Whether its levels are the files of a TierSet.
    bool hasTiers = false;

    /// A coarse level has one splat for every 2^ratio of its chunk.
    std::array<int, kMaxLevels - 1> coarseRatioLog2{};

    Encoding encoding = Encoding::wide;
    int storedShDegree = 0;
    int shDegree = 0; ///< Splats are drawn with this degree.
    SplatModel model = SplatModel::standard;
    float filterVariance = kUsualFilterVariance;
    std::optional<Vec3> up;
    ViewHints view;

    /// Positions, and so the bounds, are relative to this point.
    Vec3 origin{};
    Bounds bounds;

    /// The gain multiplies colour in linear light.
    Vec3 gain{1, 1, 1};

    double meanSquaredExtent = 0;

    std::optional<Clip> clip;

    /// Each splat's motion takes this many bytes, after the records of its chunk. A tree's nodes state their
    /// own.
    std::uint32_t motionBytes = 0;

    Georeference georeference;

    std::uint64_t recordBytes() const;

    /// Returns the bytes of one fine splat's SH. Coarse splats have none.
    std::uint64_t shBytes() const;
};

} // namespace stipple::inline loading
