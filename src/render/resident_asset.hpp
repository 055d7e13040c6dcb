#pragma once

#include "core/job.hpp"
#include "load/chunk_source.hpp"
#include "render/gpu_asset.hpp"
#include "render/pool.hpp"

#include <vector>

namespace stipple::inline render {

/// A resident asset has every chunk in the pool.
class ResidentAsset final : public GpuAsset {
public:
    ResidentAsset(ChunkSource& chunks, gpu::Device& device, Pool& pool, const Job& job);

    /// Estimates the bytes that the pool must hold for such an asset.
    static std::uint64_t bytesFor(const AssetFacts& facts);

    const std::vector<Surfel>& sample(const Job& /*job*/) const override { return sample_; }
    std::uint64_t bytesHeld() const override;

private:
    class Loading;

    std::vector<Surfel> sample_;
    std::vector<Pool::Allocation> allocations_;
};

} // namespace stipple::inline render
