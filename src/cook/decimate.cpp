#include "cook/decimate.hpp"

#include "cook/store_reader.hpp"
#include "core/parallel.hpp"

#include <cmath>

namespace stipple::inline cooking {
namespace {

/// Splats cannot merge across the border of a block, which shows once a block has few left. Before that, what
/// remains is grouped into new blocks.
constexpr std::size_t kMinSplatsLeftPerBlock = 1 << 11;

/// Counts the block's splats, the merge's own arrays and its result.
std::size_t bytesPerSplat(const BlockStore& store) {
    return 2 * store.packing().splatBytes() + kMergeBytesPerSplat;
}

Splats splatsOf(const BlockStore& store, std::size_t block) {
    return store.packing().unpack(store.readBlock(block));
}

std::vector<std::size_t> countsPerBlock(const BlockStore& store, std::uint64_t total, const Job& job) {
    const std::size_t blocks = store.blockCount();
    if (blocks == 1 || total == store.header().maxCount)
        return std::vector<std::size_t>(blocks, total);
    std::vector<MergeCurve> curves(blocks);
    const std::size_t atOnce = store.blocksAtOnce(bytesPerSplat(store));
    for (std::size_t first = 0; first < blocks; first += atOnce) {
        job.progress(static_cast<double>(first) / static_cast<double>(blocks));
        parallelTasks(std::min(atOnce, blocks - first), [&](std::size_t i) {
            curves[first + i] = measureMerging(splatsOf(store, first + i), job.part(0, 0));
        });
    }
    return shareCount(curves, total);
}

} // namespace

std::unique_ptr<SplatReader> decimated(SplatReader& source, const DecimateTarget& target,
                                       MergeOptions options, const Workspace& workspace, const Job& job) {
    auto store =
        std::make_unique<BlockStore>(source, Precision::exact, kBlockSplats, workspace, job.part(0, 0.2));
    if (options.filterWidth == 0)
        options.filterWidth = filterWidthOf(store->header(), store->evenSample());
    const std::uint64_t available = store->header().maxCount;
    const auto share =
        static_cast<std::uint64_t>(std::round(target.fraction * static_cast<double>(available)));
    const std::uint64_t wanted =
        std::min(available, std::max<std::uint64_t>(std::min(target.count, share), 1));
    const std::size_t blocks = store->blockCount();
    const std::uint64_t kept =
        blocks == 1 ? wanted : std::max<std::uint64_t>(wanted, blocks * kMinSplatsLeftPerBlock);

    const double measured = kept == wanted ? 1 : 0.6;
    std::vector<std::size_t> counts = countsPerBlock(*store, kept, job.part(0.2, measured, "measure"));
    const std::size_t bytes = bytesPerSplat(*store);
    auto merged = std::make_unique<StoreReader>(
        std::move(store), kept, bytes,
        [counts = std::move(counts), options, quiet = job.part(0, 0, "merge")](const BlockStore& from,
                                                                               std::size_t block) {
            return mergeDown(splatsOf(from, block), counts[block], options, quiet).splats;
        });
    if (kept == wanted)
        return merged;
    return decimated(*merged, {.count = wanted}, options, workspace.half().half(), job.part(measured, 1));
}

} // namespace stipple::inline cooking
