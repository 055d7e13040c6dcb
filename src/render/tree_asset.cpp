#include "render/tree_asset.hpp"

#include <algorithm>

namespace stipple::inline render {

TreeAsset::TreeAsset(const std::shared_ptr<TreeSource>& tree, PoolCache& cache)
    : CachedAsset(Kind::tree, tree, cache) {
    root_ = tree->root();
    chunkTree_ = ChunkTree({&root_->nodes.front().extent, 1});
}

std::uint64_t TreeAsset::sumOverLinked(std::uint64_t (GpuAsset::*figure)() const) const {
    std::uint64_t sum = 0;
    for (std::uint32_t node = 0; node < root_->nodes.size() && root_->nodes[node].isLinked; ++node)
        if (const auto linked = std::static_pointer_cast<const GpuAsset>(root_->link(node)))
            sum += (*linked.*figure)();
    return sum;
}

bool TreeAsset::store(const Delivery& delivery, std::uint64_t cacheLimit) {
    const Part& part = delivery.slice.part;
    // Unusable splats were left out, which may leave the last chunks empty.
    std::vector<shader::Chunk> entries(part.node().chunks);
    std::vector<shader::Level> levels(entries.size());
    const std::uint64_t entryBytes = std::span(entries).size_bytes();
    std::vector<std::uint64_t> sizes;
    for (const Delivery::Chunk& chunk : delivery.chunks)
        sizes.push_back(chunk.splats * (facts_.recordBytes() + chunk.shape.motionBytes + facts_.shBytes()));
    sizes.push_back(entryBytes + std::span(levels).size_bytes());
    auto found = cache_.pool.tryAllocate(sizes, cacheLimit);
    if (!found)
        return false;
    const std::vector<Pool::Allocation>& rooms = rooms_[part.id] = std::move(*found);
    const std::uint64_t table = rooms.back().address();

    Uploads& uploads = cache_.uploads;
    std::uint64_t before = 0;
    for (std::size_t chunk = 0; chunk < delivery.chunks.size(); ++chunk) {
        const auto& [shape, splats] = delivery.chunks[chunk];
        const std::uint64_t bytesEach = facts_.recordBytes() + shape.motionBytes;
        const std::uint64_t recordBytes = splats * bytesEach;
        uploads.write(rooms[chunk].location(),
                      std::span(delivery.records).subspan(before * bytesEach, recordBytes));
        uploads.write(rooms[chunk].location(recordBytes),
                      std::span(delivery.sh).subspan(before * facts_.shBytes(), splats * facts_.shBytes()));
        before += splats;
        entries[chunk] =
            chunkEntry(shape, {splats}, {splats}, table + entryBytes + chunk * sizeof(shader::Level));
        levels[chunk] = levelEntry(shape, 0, rooms[chunk].address(), rooms[chunk].address() + recordBytes);
        uploads.survey(table + chunk * sizeof(shader::Chunk), format());
    }
    uploads.write(rooms.back().location(), std::as_bytes(std::span(entries)));
    uploads.write(rooms.back().location(entryBytes), std::as_bytes(std::span(levels)));
    uploads.then([part, table] { part.page->setTable(part.index, table); });
    cache_.commitIfLarge();
    return true;
}

void TreeAsset::evict(const Part& part, int /*keptSteps*/) {
    part.page->setTable(part.index, NodePage::kAbsent);
    const auto gone = rooms_.extract(part.id);
    for (Pool::Allocation& room : gone.mapped())
        cache_.uploads.discard(std::move(room));
}

int TreeAsset::stepsInOpenBlocks(const Part& part) const {
    return std::ranges::any_of(rooms_.at(part.id), &Pool::Allocation::isInClosedBlock) ? 0 : 1;
}

} // namespace stipple::inline render
