#pragma once

#include "cook/partition.hpp"
#include "core/job.hpp"
#include "formats/splat_reader.hpp"
#include "load/wide_record.hpp"

#include <optional>
#include <span>
#include <vector>

namespace stipple {

/// What a scene knows of an asset besides its splats.
struct AssetFacts {
    std::uint64_t count = 0;
    int shDegree = 0;
    SplatModel model = SplatModel::standard;
    std::optional<Vec3> up;

    /// The centres, and so the bounds and samples, are relative to this point.
    Vec3 origin{};
    Bounds bounds;

    /// An even sample of the visible splats' centres, and the median of their reach.
    std::vector<Vec3> samples;
    double typicalReach = 0;
};

/// A source that has no chunks of its own, encoded for the pool and cut into compact ones.
class ChunkedSplats {
public:
    struct Extent {
        std::array<float, 3> low;
        std::array<float, 3> high;
        float reach;
    };

    /// Drains `reader`. Every chunk but the last holds `chunkSize` splats.
    ChunkedSplats(SplatReader& reader, std::size_t chunkSize, const Job& job);

    const AssetFacts& facts() const { return facts_; }
    std::size_t chunkCount() const { return (order_.size() + chunkSize_ - 1) / chunkSize_; }

    /// Fills `records` and `sh`, which must have just the room for the chunk.
    Extent gather(std::size_t chunk, std::span<WideRecord> records, std::span<std::uint32_t> sh) const;

private:
    void append(const Splats& batch);
    void takeSamples();

    std::size_t chunkSize_;
    AssetFacts facts_;
    std::vector<WideRecord> records_;
    std::vector<std::uint32_t> sh_;
    std::vector<IndexedPoint> order_;
};

} // namespace stipple
