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

PagedAsset::PagedAsset(const std::shared_ptr<CookedPages>& pages, gpu::Device& device, PoolCache& cache)
    : CachedAsset(Kind::paged, pages, cache), pages_(*pages), chunks_(facts_.chunkCount) {
    if (chunks_.empty())
        return;
    tableRoom_ = cache.pool.allocate(tableBytes(facts_), tableBytes(facts_));
    table_ = tableRoom_.address();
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
        uploads.write(tableRoom_.location(first * sizeof(shader::Chunk)), std::as_bytes(std::span(entries)));
        uploads.write(tableRoom_.location(levelsOffset(facts_, first)), std::as_bytes(std::span(levels)));
        uploads.run();
    }
    chunkTree_ = ChunkTree(extents);
}

shader::Chunk PagedAsset::entryOf(std::uint32_t chunk, const ChunkShape& shape) const {
    const ChunkSteps steps = pages_.stepsOf(chunk);
    return chunkEntry(shape, steps.counts(), steps.after(chunks_[chunk].steps),
                      table_ + levelsOffset(facts_, chunk));
}

shader::Level PagedAsset::entryOf(std::uint32_t chunk, std::size_t level, const ChunkShape& shape) const {
    // A part that is not in the pool points at the table, so that shaders can read every address safely.
    const auto addressOf = [&](const Pool::Allocation& room) { return room ? room.address() : table_; };
    return levelEntry(shape, level, addressOf(chunks_[chunk].records[level]), addressOf(chunks_[chunk].sh));
}

void PagedAsset::updateTable(std::uint32_t chunk) const {
    Uploads& uploads = cache_.uploads;
    const ChunkShape shape = pages_.shape(chunk);
    uploads.writeEntry(tableRoom_.location(chunk * sizeof(shader::Chunk)), entryOf(chunk, shape),
                       offsetof(shader::Chunk, look));
    for (std::size_t level = 0; level < levelsOf(facts_); ++level)
        uploads.writeEntry(tableRoom_.location(levelsOffset(facts_, chunk) + level * sizeof(shader::Level)),
                           entryOf(chunk, level, shape));
}

std::optional<Request> PagedAsset::requestOf(PartId chunk, std::uint32_t demand) const {
    using namespace shader;
    const std::uint32_t need = demand % (1 << kPixelsShift);
    if (need == 0)
        return std::nullopt;
    // The request is for a quarter more splats, so that a camera which comes nearer finds them there.
    const std::uint32_t splats = need % (1 << kNeedLevelShift) * 5 / 4;
    const int steps = pages_.stepsOf(chunk).toReach(static_cast<int>(need >> kNeedLevelShift) - 1, splats);
    return Request{.part = {chunk},
                   .steps = static_cast<std::uint8_t>(steps),
                   .isCoarsest = true,
                   .log2Pixels =
                       kLeastLog2Pixels + static_cast<float>(demand >> kPixelsShift) / kPixelCodesPerOctave};
}

bool PagedAsset::store(const Delivery& delivery, std::uint64_t cacheLimit) {
    const auto number = static_cast<std::uint32_t>(delivery.slice.part.id);
    Chunk& chunk = chunks_[number];
    const ChunkSteps steps = pages_.stepsOf(number);
    const std::size_t level = steps.levelOf(chunk.steps);
    const std::uint64_t held = steps.after(chunk.steps)[level];

    const std::uint64_t heldRecords = held * facts_.recordBytes();
    const std::uint64_t heldSh = held * facts_.shBytes();
    const std::array<std::uint64_t, 2> sizes{heldRecords + delivery.records.size(),
                                             delivery.sh.empty() ? 0 : heldSh + delivery.sh.size()};
    auto rooms = cache_.pool.tryAllocate(sizes, cacheLimit);
    if (!rooms)
        return false;
    extend(chunk.records[level], heldRecords, std::move(rooms->front()), delivery.records, cache_.uploads);
    extend(chunk.sh, heldSh, std::move(rooms->back()), delivery.sh, cache_.uploads);
    chunk.steps = static_cast<std::uint8_t>(delivery.slice.endStep);
    updateTable(number);
    if (chunk.steps > chunk.surveyedSteps) {
        chunk.surveyedSteps = chunk.steps;
        cache_.uploads.survey(table_ + number * sizeof(shader::Chunk), format());
    }
    cache_.commitIfLarge();
    return true;
}

void PagedAsset::evict(const Part& part, int keptSteps) {
    Chunk& chunk = chunks_[part.id];
    chunk.steps = static_cast<std::uint8_t>(keptSteps);
    const LevelCounts kept = pages_.stepsOf(part.id).after(keptSteps);
    for (std::size_t level = 0; level < kMaxLevels; ++level)
        cache_.uploads.discard(chunk.records[level].splitOff(kept[level] * facts_.recordBytes()));
    cache_.uploads.discard(chunk.sh.splitOff(kept[0] * facts_.shBytes()));
    updateTable(static_cast<std::uint32_t>(part.id));
}

int PagedAsset::stepsInOpenBlocks(const Part& part) const {
    const Chunk& chunk = chunks_[part.id];
    const ChunkSteps steps = pages_.stepsOf(part.id);
    for (int step = 0; step < chunk.steps; ++step)
        if (const std::size_t level = steps.levelOf(step);
            chunk.records[level].isInClosedBlock() || (level == 0 && chunk.sh.isInClosedBlock()))
            return step;
    return chunk.steps;
}

} // namespace stipple::inline render
