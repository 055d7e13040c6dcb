#pragma once

#include "render/streamed_asset.hpp"

namespace stipple::inline render {

/// A cooked asset of which each chunk holds some first steps. A level lies in one piece, and is moved when it
/// grows, so the passes that draw know nothing of pages.
class PagedAsset final : public StreamedAsset {
public:
    PagedAsset(const std::shared_ptr<PageSource>& pages, gpu::Device& device, Pool& pool);

    Steps stepsFor(std::uint32_t part, std::uint32_t need) const override;
    std::uint32_t leastNeed() const override;
    bool store(const Delivery& delivery, const Allocate& allocate, Uploads& uploads) override;
    void drop(const Slice& slice, Uploads& uploads) override;
    Steps inClosedBlocks(std::uint32_t part) const override;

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
    void updateTable(std::uint32_t chunk, Uploads& uploads) const;

    const PageSource& pages_;
    std::vector<Chunk> chunks_;
};

} // namespace stipple::inline render
