#pragma once

#include "load/cooked_pages.hpp"
#include "render/pool_cache.hpp"

namespace stipple::inline render {

/// A cooked asset of which each chunk holds some first steps. A level lies in one piece, and is moved when it
/// grows, so the passes that draw know nothing of pages.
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

        /// The most that it has had. What they showed of it is remembered.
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
