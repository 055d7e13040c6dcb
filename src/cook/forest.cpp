// A tree is cooked in one depth-first walk down the store's regions and on through each block's leaves. On
// the way up, the nodes of neighbouring regions get a parent as soon as they have enough splats. So only the
// nodes along one path are ever held for each thread.

#include "cook/forest.hpp"

#include "cook/block_store.hpp"
#include "cook/chunking.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"

#include <algorithm>
#include <numeric>

namespace stipple::inline cooking {
namespace {

using namespace dot_stipple;

/// Moving splats are cut by place into sets for this many leaves, which is as many as a parent has.
constexpr std::size_t kSiblings = 4;

/// Returns a typical run of as many splats as a chunk of a flat source has, so that the filter's estimate is
/// the same for the file as for its source.
Region typicalRegionOf(const Splats& leaf) {
    constexpr std::size_t kRunSplats = 256;
    std::vector<IndexedPoint> points = pointsOf(leaf);
    partitionIntoRuns(points, kRunSplats);
    std::vector<Region> runs;
    for (std::size_t i = 0; i < points.size(); ++i) {
        const Splat& splat = leaf.items[points[i].index];
        const Extent own{toGlm(splat.position), toGlm(splat.position),
                         3.33F * rounded::exp(std::min(std::ranges::max(splat.logScale), 30.0F))};
        if (i % kRunSplats == 0)
            runs.push_back({own});
        runs.back() = {joined(runs.back().extent, own), runs.back().splats + 1};
    }
    std::ranges::stable_sort(runs, {}, [](const Region& run) {
        const glm::dvec3 size = glm::dvec3(run.extent.high) - glm::dvec3(run.extent.low);
        return glm::dot(size, glm::dvec3(size.y, size.z, size.x)) / run.splats;
    });
    return runs[runs.size() / 2];
}

/// Cuts moving splats into leaves. Those of a cohort do not all live at once, so where it spares a moment
/// enough of the absent ones, the leaves share their place and differ in time.
std::vector<ChunkMembers> siblingsOf(const Splats& splats, const Period& period, std::size_t leafSplats) {
    constexpr double kWorthwhileShare = 0.85;
    std::vector<Period> lives;
    for (std::size_t i = 0; i < splats.size(); ++i)
        lives.push_back(lifeOf(splats.items[i], splats.motions[i], period));
    ChunkMembers byTime(splats.size());
    std::iota(byTime.begin(), byTime.end(), 0);
    std::ranges::stable_sort(byTime, {},
                             [&](std::uint32_t i) { return std::uint64_t{lives[i].start} + lives[i].end; });

    std::vector<ChunkMembers> leaves((splats.size() + leafSplats - 1) / leafSplats);
    std::vector<Period> periods(leaves.size(), {kLastTick, 0});
    for (std::size_t rank = 0; rank < byTime.size(); ++rank) {
        const std::size_t leaf = rank * leaves.size() / byTime.size();
        leaves[leaf].push_back(byTime[rank]);
        periods[leaf] = joined(periods[leaf], lives[byTime[rank]]);
    }
    double share = 0;
    for (const Period& each : periods)
        share += static_cast<double>(each.length()) / period.length() / static_cast<double>(leaves.size());
    return share < kWorthwhileShare ? leaves : cutIntoChunks(pointsOf(splats), leafSplats).allChunks();
}

void addLeaves(StoredTree& tree, std::vector<NodeRecord*>& leaves) {
    if (tree.children.empty())
        leaves.push_back(&tree.record);
    for (StoredTree& child : tree.children)
        addLeaves(child, leaves);
}

} // namespace

class Forest::TreeCook {
public:
    TreeCook(Forest& forest, SplatReader& reader, const Period& period, const Workspace& workspace,
             const Job& reading)
        : forest_(forest), period_(period),
          store_(reader, Precision::exact, kBlockSplats, workspace, reading),
          builder_(
              {.effort = forest.effort_, .filterWidth = trainedWidthOf(store_.header(), store_.evenSample())},
              forest.scratch_, store_.header().capture.clip ? forest.splats_ : store_.header().maxCount,
              period, forest.job_.part(0, 0), forest.format_),
          blocksAtOnce_(store_.blocksAtOnce(3 * store_.packing().splatBytes() + kMergeBytesPerSplat / 2)) {}

    std::optional<StoredTree> run(std::size_t mostRootSplats) {
        if (store_.header().maxCount == 0)
            return std::nullopt;
        return builder_.finish(cook(store_.regions()[0]), mostRootSplats);
    }

private:
    template <typename CookSide>
    OpenNodes cookSides(bool atOnce, const CookSide& cookSide) {
        std::array<OpenNodes, 2> sides;
        bothSides(atOnce, [&](std::size_t side) { sides[side] = cookSide(side); });
        return builder_.join(std::move(sides[0]), std::move(sides[1]));
    }

    OpenNodes cook(const BlockStore::Region& region) {
        if (region.blockCount == 1) {
            const Bytes records = store_.readBlock(region.firstBlock);
            const std::size_t splats =
                forest_.format_.splats * (store_.header().capture.clip ? kSiblings : 1);
            return cook(cutIntoChunks(store_.packing().pointsOf(records), splats), records);
        }
        const bool atOnce = region.blockCount <= blocksAtOnce_;
        return cookSides(atOnce, [&](std::size_t side) {
            const BlockStore::Region& part = store_.regions()[region.children[side]];
            if (!atOnce)
                store_.discardBefore(part.firstBlock);
            return cook(part);
        });
    }

    OpenNodes cook(const ChunkPartition& partition, ByteView records) {
        if (partition.children.empty())
            return cook(partition.chunks, records);
        return cookSides(true, [&](std::size_t side) { return cook(partition.children[side], records); });
    }

    OpenNodes cook(std::span<const ChunkMembers> leaves, ByteView records) {
        if (leaves.size() > 1)
            return cookSides(true, [&](std::size_t side) {
                return cook(side == 0 ? leaves.first(leaves.size() / 2) : leaves.subspan(leaves.size() / 2),
                            records);
            });
        OpenNodes nodes;
        const Splats splats = store_.packing().unpack(records, leaves[0]);
        if (!splats.clip) {
            const OpenNode& leaf = nodes.emplace_back(builder_.leafOf(splats));
            forest_.noteLeaf(leaf.tree.record, typicalRegionOf(leaf.splats));
            return builder_.gather(std::move(nodes));
        }
        const Region region = typicalRegionOf(splats);
        for (const ChunkMembers& members : siblingsOf(splats, period_, forest_.format_.splats))
            forest_.noteLeaf(nodes.emplace_back(builder_.leafOf(gatherSplats(splats, members))).tree.record,
                             region);
        return builder_.gather(std::move(nodes));
    }

    Forest& forest_;
    Period period_;
    BlockStore store_;
    TreeBuilder builder_;
    std::size_t blocksAtOnce_;
};

std::optional<StoredTree> Forest::cook(SplatReader& reader, const Period& period, std::size_t mostRootSplats,
                                       const Workspace& workspace, const Job& reading) {
    return TreeCook(*this, reader, period, workspace, reading).run(mostRootSplats);
}

void Forest::noteLeaf(const NodeRecord& leaf, const Region& region) {
    const std::scoped_lock lock(mutex_);
    regions_[leaf.content.offset] = region;
    done_ += leaf.splats;
    job_.progress(static_cast<double>(done_) / static_cast<double>(splats_));
}

/// A clip is judged as a typical moment of it would be, so a leaf counts for as long as it lasts.
void Forest::setFilterScales(StoredTree& tree, const Capture& capture) const {
    constexpr std::size_t kSamplesOfClip = 2047;
    std::vector<NodeRecord*> leaves;
    addLeaves(tree, leaves);
    std::vector<double> shareUpTo;
    double splats = 0;
    for (const NodeRecord* leaf : leaves) {
        const double share = static_cast<double>(leaf->period.length()) / tree.record.period.length();
        shareUpTo.push_back(share + (shareUpTo.empty() ? 0 : shareUpTo.back()));
        splats += share * leaf->splats;
    }
    const std::size_t samples = capture.clip ? kSamplesOfClip : leaves.size();
    const auto regionOf = [&](std::size_t leaf) { return regions_.at(leaves[leaf]->content.offset); };
    const TrainingPixels pixels(capture, splats, samples, [&](std::size_t sample) {
        const double place =
            (static_cast<double>(sample) + 0.5) / static_cast<double>(samples) * shareUpTo.back();
        return regionOf(std::ranges::lower_bound(shareUpTo, place) - shareUpTo.begin());
    });
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
        const auto [trainingPixel, spacing, focalLength] = pixels.of(regionOf(leaf));
        leaves[leaf]->filterScale = {trainingPixel, spacing, focalLength};
    }
    inheritFilterScales(tree);
}

std::optional<StoredTree> cookStill(SplatReader& reader, TempFile& scratch, int effort,
                                    const Workspace& workspace, const Job& job, const NodeFormat& format,
                                    std::size_t mostRootSplats) {
    Forest forest(scratch, effort, reader.header().maxCount, job.part(0.05, 1, "cook"), format);
    std::optional<StoredTree> tree =
        forest.cook(reader, {}, mostRootSplats, workspace, job.part(0, 0.05, "read"));
    if (tree)
        forest.setFilterScales(*tree, reader.header().capture);
    return tree;
}

} // namespace stipple::inline cooking
