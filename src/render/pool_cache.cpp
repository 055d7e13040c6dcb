#include "render/pool_cache.hpp"

namespace stipple::inline render {
namespace {

constexpr std::uint64_t kUploadBytes = 8 << 20;

/// On a software driver each run of uploads queues behind a slow frame, so the runs are larger.
constexpr std::uint64_t kSoftwareUploadBytes = 64 << 20;

} // namespace

PoolCache::PoolCache(gpu::Device& device, Pool& own, std::uint64_t hostBytes)
    : pool(own), uploads(device),
      mostStagedBytes_(
          std::min(device.traits().isSoftware ? kSoftwareUploadBytes : kUploadBytes, hostBytes)) {}

void PoolCache::commitIfLarge() {
    // Most parts are smaller than this. On a full device, runs are cut short instead of being given more
    // room.
    constexpr std::uint64_t kPartBytes = 256 << 10;
    if (uploads.stagedBytes() < mostStagedBytes_) {
        try {
            uploads.reserve(kPartBytes);
            return;
        } catch (const gpu::OutOfMemory&) {
            if (uploads.stagedBytes() == 0)
                return;
        }
    }
    uploads.run();
}

CachedAsset::CachedAsset(Kind kind, const std::shared_ptr<StreamSource>& own, PoolCache& cache)
    : GpuAsset(kind), StreamedAsset(own), cache_(cache) {
    facts_ = own->facts();
    fingerprint_ = own->fingerprint();
    streamId_ = id();
}

const std::vector<Surfel>& CachedAsset::sample(const Job& job) const {
    const std::scoped_lock lock(sampling_);
    if (!sample_)
        sample_ = visibleOf(source()->sample(job));
    return *sample_;
}

} // namespace stipple::inline render
