#include "render/streamed_asset.hpp"

namespace stipple::inline render {
namespace {

std::uint64_t nextId() {
    static std::atomic<std::uint64_t> made = 0;
    return ++made;
}

} // namespace

StreamedAsset::StreamedAsset(Kind kind, std::shared_ptr<StreamSource> source, Pool& pool)
    : GpuAsset(kind), id_(nextId()), source_(std::move(source)) {
    facts_ = source_->facts();
    fingerprint_ = source_->fingerprint();
    if (facts_.chunkCount == 0)
        return;
    tableRoom_ = pool.allocate(tableBytes(facts_), tableBytes(facts_));
    table_ = tableRoom_.address();
}

const Outline& StreamedAsset::outline(const Job& job) const {
    const std::scoped_lock lock(sampling_);
    if (!outline_)
        outline_ = outlineOf(source_->sample(job));
    return *outline_;
}

} // namespace stipple::inline render
