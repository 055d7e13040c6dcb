#pragma once

#include "load/cooked_pages.hpp"
#include "render/pool_cache.hpp"

namespace stipple::inline render {

/// A paged asset is a cooked one of which each chunk holds only its first steps. A level lies in one piece,
/// and is moved when it grows, so the passes that draw know nothing of pages.
class PagedAsset final : public CachedAsset {
public:
    PagedAsset(const std::shared_ptr<CookedPages>& pages, gpu::Device& device, PoolCache& cache);

    std::uint64_t bytesHeld() const override { return tableRoom_.size() + splatBytes; }

    std::optional<Request> requestOf(PartId chunk, std::uint32_t demand) const override;
    bool store(const Delivery& delivery, std::uint64_t cacheLimit) override;
    void evict(const Part& part, int keptSteps) override;
    int stepsInOpenBlocks(const Part& part) const override;

private:
    struct Chunk {
        std::array<Pool::Allocation, kMaxLevels> records;
        Pool::Allocation sh;
        std::uint8_t steps = 0;

        /// The chunk has never had more steps than this. The survey's result for them is remembered.
        std::uint8_t surveyedSteps = 0;
    };

    shader::Chunk entryOf(std::uint32_t chunk, const ChunkShape& shape) const;
    shader::Level entryOf(std::uint32_t chunk, std::size_t level, const ChunkShape& shape) const;
    void updateTable(std::uint32_t chunk) const;

    const CookedPages& pages_;
    Pool::Allocation tableRoom_;
    std::vector<Chunk> chunks_;
};

} // namespace stipple::inline render
