#pragma once

#include "load/tree_source.hpp"
#include "render/pool_cache.hpp"

#include <unordered_map>

namespace stipple::inline render {

/// A tree asset loads and evicts the content of each node whole. A table that is found in a NodePage stays in
/// the pool for any Pool::Reader that was made before.
class TreeAsset final : public CachedAsset {
public:
    TreeAsset(const std::shared_ptr<TreeSource>& tree, PoolCache& cache);

    std::uint64_t bytesHeld() const override { return splatBytes + sumOverLinked(&GpuAsset::bytesHeld); }
    std::uint64_t failedParts() const override { return failures + sumOverLinked(&GpuAsset::failedParts); }

    bool store(const Delivery& delivery, std::uint64_t cacheLimit) override;
    void evict(const Part& part, int keptSteps) override;
    int stepsInOpenBlocks(const Part& part) const override;

private:
    std::uint64_t sumOverLinked(std::uint64_t (GpuAsset::*figure)() const) const;

    /// Each node has a range for each chunk's records and SH, and last one for its table. Ranges of one size
    /// keep the pool from fragmenting.
    std::unordered_map<PartId, std::vector<Pool::Allocation>> rooms_;
};

} // namespace stipple::inline render
