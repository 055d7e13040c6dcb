#pragma once

#include "render/uploads.hpp"
#include "stream/cache.hpp"

#include <mutex>

namespace stipple::inline render {

/// PoolCache is the pool's cache, with the uploads into it that have not been run yet.
class PoolCache final : public Cache {
public:
    /// No more than about `hostBytes` are staged at a time.
    PoolCache(gpu::Device& device, Pool& own, std::uint64_t hostBytes);

    std::uint64_t bytes() const override { return pool.cacheBytes(); }
    bool reclaim() override { return pool.reclaim(); }
    bool closeAbove(std::uint64_t limit) override { return pool.closeCacheAbove(limit); }
    bool hasClosedBlocks() override { return pool.hasClosedBlocks(); }
    void commit() override { uploads.run(); }
    void freeze() override { pool.freezeCache(); }
    void waitForFrames() override { pool.waitForFrames(); }
    bool hasEmbeddedFrame() override { return pool.hasEmbeddedFrame(); }

    /// An asset calls this after each part, since a long run of uploads would keep frames off the queue.
    void commitIfLarge();

    Pool& pool;
    Uploads uploads;

private:
    const std::uint64_t mostStagedBytes_;
};

/// A cached asset's splats come and go in a PoolCache.
class CachedAsset : public GpuAsset, public StreamedAsset {
public:
    const std::vector<Surfel>& sample(const Job& job) const override;
    std::uint64_t failedParts() const override { return failures; }

protected:
    CachedAsset(Kind kind, const std::shared_ptr<StreamSource>& own, PoolCache& cache);

    PoolCache& cache_;

private:
    mutable std::mutex sampling_;
    mutable std::optional<std::vector<Surfel>> sample_;
};

} // namespace stipple::inline render
