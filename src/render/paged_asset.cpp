#include "render/paged_asset.hpp"

#include "render/shared/frame.h"

namespace stipple::inline render {
namespace {

/// The table goes up in pieces of this many chunks.
constexpr std::uint32_t kChunksPerUpload = 65536;

/// Makes `room` the old bytes followed by the new.
void extend(Pool::Allocation& held, std::uint64_t heldBytes, Pool::Allocation room,
            std::span<const std::byte> more, Uploads& uploads) {
    if (!room)
        return;
    if (heldBytes > 0)
        uploads.copy(held.location(), room.location(), heldBytes);
    uploads.write(room.location(heldBytes), more);
    uploads.discard(std::exchange(held, std::move(room)));
}

} // namespace

PagedAsset::PagedAsset(const std::shared_ptr<PageSource>& pages, gpu::Device& device, Pool& pool)
    : StreamedAsset(Kind::paged, pages, pool), pages_(*pages), chunks_(facts_.chunkCount) {
    Uploads uploads(device);
    std::vector<Extent> extents;
    while (extents.size() < chunks_.size()) {
        const std::size_t first = extents.size();
        std::vector<shader::Chunk> entries;
        std::vector<shader::Level> levels;
        while (extents.size() < std::min(first + kChunksPerUpload, chunks_.size())) {
            const auto chunk = static_cast<std::uint32_t>(extents.size());
            const ChunkShape shape = pages_.shape(chunk);
            extents.push_back(shape.extent);
            entries.push_back(entryOf(chunk, shape));
            for (std::size_t level = 0; level < levelsOf(facts_); ++level)
                levels.push_back(entryOf(chunk, level, shape));
        }
        uploads.write(inTable(first * sizeof(shader::Chunk)), std::as_bytes(std::span(entries)));
        uploads.write(inTable(levelsOffset(facts_, first)), std::as_bytes(std::span(levels)));
        uploads.run();
    }
    tree_ = ChunkTree(extents);
}

shader::Chunk PagedAsset::entryOf(std::uint32_t chunk, const ChunkShape& shape) const {
    const ChunkSteps steps = pages_.stepsOf(chunk);
    return chunkEntry(shape, steps.counts(), steps.after(chunks_[chunk].steps),
                      table_ + levelsOffset(facts_, chunk));
}

shader::Level PagedAsset::entryOf(std::uint32_t chunk, std::size_t level, const ChunkShape& shape) const {
    // Every address stays one that may be read.
    const auto addressOf = [&](const Pool::Allocation& room) { return room ? room.address() : table_; };
    return levelEntry(shape, level, addressOf(chunks_[chunk].records[level]), addressOf(chunks_[chunk].sh));
}

void PagedAsset::updateTable(std::uint32_t chunk, Uploads& uploads) const {
    const ChunkShape shape = pages_.shape(chunk);
    uploads.writeEntry(inTable(chunk * sizeof(shader::Chunk)), entryOf(chunk, shape),
                       offsetof(shader::Chunk, look));
    for (std::size_t level = 0; level < levelsOf(facts_); ++level)
        uploads.writeEntry(inTable(levelsOffset(facts_, chunk) + level * sizeof(shader::Level)),
                           entryOf(chunk, level, shape));
}

Steps PagedAsset::stepsFor(std::uint32_t part, std::uint32_t need) const {
    // A quarter more, so that a camera which comes nearer finds them there.
    const std::uint32_t splats = need % (1 << shader::kNeedLevelShift) * 5 / 4;
    return stepsBefore(
        pages_.stepsOf(part).toReach(static_cast<int>(need >> shader::kNeedLevelShift) - 1, splats));
}

std::uint32_t PagedAsset::leastNeed() const {
    return kMaxLevels << shader::kNeedLevelShift;
}

bool PagedAsset::store(const Delivery& delivery, const Allocate& allocate, Uploads& uploads) {
    const std::uint32_t number = delivery.slice.part;
    Chunk& chunk = chunks_[number];
    const ChunkSteps steps = pages_.stepsOf(number);
    const std::size_t level = steps.levelOf(chunk.steps);
    const std::uint64_t held = steps.after(chunk.steps)[level];

    const std::uint64_t heldRecords = held * facts_.recordBytes();
    const std::uint64_t heldSh = held * facts_.shBytes();
    auto rooms = allocate(std::array<std::uint64_t, 2>{
        heldRecords + delivery.records.size(), delivery.sh.empty() ? 0 : heldSh + delivery.sh.size()});
    if (!rooms)
        return false;
    extend(chunk.records[level], heldRecords, std::move(rooms->front()), delivery.records, uploads);
    extend(chunk.sh, heldSh, std::move(rooms->back()), delivery.sh, uploads);
    chunk.steps = static_cast<std::uint8_t>(finestOf(delivery.slice.steps) + 1);
    updateTable(number, uploads);
    if (chunk.steps > chunk.surveyedSteps) {
        chunk.surveyedSteps = chunk.steps;
        uploads.survey(*this, number);
    }
    return true;
}

void PagedAsset::drop(const Slice& slice, Uploads& uploads) {
    Chunk& chunk = chunks_[slice.part];
    chunk.steps = static_cast<std::uint8_t>(std::countr_zero(slice.steps));
    const LevelCounts kept = pages_.stepsOf(slice.part).after(chunk.steps);
    for (std::size_t level = 0; level < kMaxLevels; ++level)
        uploads.discard(chunk.records[level].splitOff(kept[level] * facts_.recordBytes()));
    uploads.discard(chunk.sh.splitOff(kept[0] * facts_.shBytes()));
    updateTable(slice.part, uploads);
}

Steps PagedAsset::inClosedBlocks(std::uint32_t part) const {
    const Chunk& chunk = chunks_[part];
    const ChunkSteps steps = pages_.stepsOf(part);
    for (int step = 0; step < chunk.steps; ++step)
        if (const std::size_t level = steps.levelOf(step);
            chunk.records[level].isInClosedBlock() || (level == 0 && chunk.sh.isInClosedBlock()))
            return stepsBefore(chunk.steps) & ~stepsBefore(step);
    return 0;
}

} // namespace stipple::inline render
