#include "cook/chunk_encoding.hpp"

#include "cook/chunk_order.hpp"
#include "cook/fit_ranges.hpp"
#include "cook/merge.hpp"
#include "core/rounded.hpp"

#include <cmath>

namespace stipple::inline cooking {
namespace {

/// Renderers page chunks in in slots of this many splats, so any other multiple would waste their memory.
constexpr std::uint32_t kSplatsPerSlot = 256;

/// Untold Engine draws the fine splats of a chunk smaller than this at any distance.
constexpr std::size_t kMinSplatsToCoarsen = 16;

untoldgs::Chunk encode(Splats& splats) {
    fitToUntoldgs(splats);
    return untoldgs::encodeChunk(splats, orderForPrefixes(splats));
}

void measureExtents(const Splats& splats, CookedChunk& chunk) {
    for (const Splat& splat : splats.items) {
        const float extent = rounded::exp(std::ranges::max(splat.logScale));
        const auto [x, y, z] = splat.position;
        chunk.assetBox.include({{x - extent, y - extent, z - extent}, {x + extent, y + extent, z + extent}});
        chunk.sumOfSquaredExtents += static_cast<double>(extent) * extent;
    }
}

} // namespace

std::size_t chunkSizeFor(std::uint32_t capacity, int shDegree) {
    const auto diskBytes = [&](std::uint64_t count) {
        return untoldgs::padToPages(count * untoldgs::bytesPerSplat(shDegree));
    };
    std::uint64_t best = capacity;
    for (std::uint64_t count = capacity; 4 * count >= 3 * capacity && count >= kSplatsPerSlot;
         count -= kSplatsPerSlot)
        if (diskBytes(count) * best < diskBytes(best) * count)
            best = count;
    return best;
}

CookedChunk cookChunk(Splats splats, const untoldgs::Header::Coarse& coarse, const Job& job) {
    job.throwIfCancelled();
    CookedChunk chunk;
    chunk.levels[0] = encode(splats);
    measureExtents(splats, chunk);

    const std::size_t count = splats.size();
    const untoldgs::Box& box = chunk.levels[0].entry.box;
    splats.shDegree = 0;
    splats.sh.clear();
    for (std::size_t level = 1; level <= coarse.levelCount && count >= kMinSplatsToCoarsen; ++level) {
        splats = mergeDown(splats, count >> coarse.ratioLog2[level - 1], {.effort = 0}, {}).splats;
        // The tree knows only the fine box, and culls the chunk by it at every level.
        for (Splat& splat : splats.items)
            for (int axis = 0; axis < 3; ++axis)
                splat.position[axis] = std::clamp(splat.position[axis], box.min[axis], box.max[axis]);
        chunk.levels[level] = encode(splats);
    }
    return chunk;
}

} // namespace stipple::inline cooking
