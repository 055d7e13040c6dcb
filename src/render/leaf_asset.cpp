#include "render/leaf_asset.hpp"

#include <algorithm>

namespace stipple::inline render {

LeafAsset::LeafAsset(const std::shared_ptr<LeafSource>& leaves, Pool& pool)
    : StreamedAsset(Kind::leaves, leaves, pool), leaves_(leaves->tree()), held_(leaves_.size()),
      rooms_(facts_.chunkCount) {}

std::span<Pool::Allocation> LeafAsset::roomsOf(std::uint32_t leaf, int step) {
    const ChunkRun run = leaves_.steps(leaf)[step].chunks;
    return std::span(rooms_).subspan(run.first, run.count);
}

bool LeafAsset::store(const Delivery& delivery, const Allocate& allocate, Uploads& uploads) {
    const int step = finestOf(delivery.slice.steps);
    const ChunkRun run = leaves_.steps(delivery.slice.part)[step].chunks;
    const std::uint64_t splats = delivery.records.size() / facts_.recordBytes();
    const auto countOf = [&](std::uint64_t chunk) {
        return std::min<std::uint64_t>(splats - chunk * LeafTree::kChunkSplats, LeafTree::kChunkSplats);
    };
    std::vector<std::uint64_t> sizes(delivery.shapes.size());
    for (std::size_t chunk = 0; chunk < sizes.size(); ++chunk)
        sizes[chunk] = countOf(chunk) * (facts_.recordBytes() + facts_.shBytes());
    auto found = allocate(sizes);
    if (!found)
        return false;
    std::vector<Pool::Allocation>& rooms = *found;

    // Unusable splats were left out, which may leave the last chunks empty.
    std::vector<shader::Chunk> entries(run.count);
    std::vector<shader::Level> levels(run.count);
    for (std::size_t chunk = 0; chunk < rooms.size(); ++chunk) {
        const auto shareOf = [&](std::span<const std::byte> bytes, std::uint64_t each) {
            return bytes.subspan(chunk * LeafTree::kChunkSplats * each, countOf(chunk) * each);
        };
        const std::span records = shareOf(delivery.records, facts_.recordBytes());
        uploads.write(rooms[chunk].location(), records);
        uploads.write(rooms[chunk].location(records.size()), shareOf(delivery.sh, facts_.shBytes()));
        const LevelCounts counts{static_cast<std::uint32_t>(countOf(chunk))};
        entries[chunk] = chunkEntry(delivery.shapes[chunk], counts, counts,
                                    table_ + levelsOffset(facts_, run.first + chunk));
        levels[chunk] = levelEntry(delivery.shapes[chunk], 0, rooms[chunk].address(),
                                   rooms[chunk].address() + records.size());
    }
    uploads.write(inTable(run.first * sizeof(shader::Chunk)), std::as_bytes(std::span(entries)));
    uploads.write(inTable(levelsOffset(facts_, run.first)), std::as_bytes(std::span(levels)));
    std::ranges::move(rooms, roomsOf(delivery.slice.part, step).begin());
    uploads.then([this, slice = delivery.slice] { held_.set(slice.part, held_[slice.part] | slice.steps); });
    return true;
}

void LeafAsset::drop(const Slice& slice, Uploads& uploads) {
    held_.set(slice.part, held_[slice.part] & ~slice.steps);
    for (Steps left = slice.steps; left != 0; left &= left - 1)
        for (Pool::Allocation& room : roomsOf(slice.part, std::countr_zero(left)))
            uploads.discard(std::move(room));
}

Steps LeafAsset::inClosedBlocks(std::uint32_t part) const {
    Steps steps = 0;
    for (Steps left = held_[part]; left != 0; left &= left - 1) {
        const ChunkRun run = leaves_.steps(part)[std::countr_zero(left)].chunks;
        if (std::ranges::any_of(std::span(rooms_).subspan(run.first, run.count),
                                &Pool::Allocation::isInClosedBlock))
            steps |= stepBit(std::countr_zero(left));
    }
    return steps;
}

} // namespace stipple::inline render
