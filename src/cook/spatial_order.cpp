#include "cook/spatial_order.hpp"

#include "cook/store_reader.hpp"
#include "core/math.hpp"

#include <algorithm>

namespace stipple::inline cooking {
namespace {

/// Moves the `count` points nearest to `target` to the front.
void nearestFirst(std::span<IndexedPoint> points, std::size_t count, const std::array<float, 3>& target) {
    const auto nearness = [&](const IndexedPoint& point) {
        const glm::vec3 offset = toGlm(point.position) - toGlm(target);
        return std::pair(glm::dot(offset, offset), point.index);
    };
    const auto end = points.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::partial_sort(points, end, {}, nearness);
}

Splats orderBlock(const BlockStore& store, std::size_t block, std::size_t runSize,
                  const glm::vec3& axisWeights) {
    const Bytes records = store.readBlock(block);
    std::vector<IndexedPoint> points = store.packing().pointsOf(records);

    // A run that spans two blocks takes from each the splats that face the other.
    std::span<IndexedPoint> rest = points;
    if (const std::size_t begun = store.splatsBefore(block) % runSize; begun > 0) {
        nearestFirst(rest, runSize - begun, store.middleOfBlock(block - 1));
        rest = rest.subspan(runSize - begun);
    }
    if (const std::size_t spare = rest.size() % runSize; block + 1 < store.blockCount()) {
        nearestFirst(rest, spare, store.middleOfBlock(block + 1));
        std::ranges::rotate(rest, rest.begin() + static_cast<std::ptrdiff_t>(spare));
        rest = rest.first(rest.size() - spare);
    }
    for (IndexedPoint& point : rest)
        point.position = toArray(axisWeights * toGlm(point.position));
    partitionIntoRuns(rest, runSize);

    std::vector<std::uint32_t> order(points.size());
    std::ranges::transform(points, order.begin(), &IndexedPoint::index);
    return store.packing().unpack(records, order);
}

} // namespace

std::unique_ptr<SplatReader> spatiallyOrdered(SplatReader& source, std::size_t runSize,
                                              const Workspace& workspace, const Job& job,
                                              const std::array<float, 3>& axisWeights) {
    auto store = std::make_unique<BlockStore>(source, Precision::exact, kBlockSplats, workspace, job);
    const std::uint64_t count = store->header().maxCount;
    const std::size_t bytesPerSplat = 2 * store->packing().splatBytes() + sizeof(IndexedPoint);
    return std::make_unique<StoreReader>(std::move(store), count, bytesPerSplat,
                                         [=](const BlockStore& from, std::size_t block) {
                                             return orderBlock(from, block, runSize, toGlm(axisWeights));
                                         });
}

} // namespace stipple::inline cooking
