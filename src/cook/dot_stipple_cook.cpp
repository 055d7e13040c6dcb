// One walk, depth first, down the store's regions and on through each block's leaves. On the way up, the
// nodes of neighbouring regions get a parent as soon as they have enough splats. So only the nodes along one
// path are ever held for each thread.

#include "cook/dot_stipple_cook.hpp"

#include "cook/block_store.hpp"
#include "cook/chunking.hpp"
#include "cook/edit/upright.hpp"
#include "cook/training_pixels.hpp"
#include "cook/tree_builder.hpp"
#include "core/bake.hpp"
#include "core/colour.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/writer.hpp"
#include "formats/splat_streams.hpp"

#include <algorithm>
#include <map>
#include <mutex>

namespace stipple::inline cooking {
namespace {

using namespace dot_stipple;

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
                         3.33F * std::exp(std::min(std::ranges::max(splat.logScale), 30.0F))};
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

void addLeaves(StoredTree& tree, std::vector<NodeRecord*>& leaves) {
    if (tree.children.empty())
        leaves.push_back(&tree.record);
    for (StoredTree& child : tree.children)
        addLeaves(child, leaves);
}

class TreeCook {
public:
    TreeCook(SplatReader& reader, int effort, const Workspace& workspace, const Job& job)
        : store_(reader, Precision::exact, kBlockSplats, workspace, job.part(0, 0.05, "read")),
          job_(job.part(0.05, 1, "cook")),
          builder_({.effort = effort, .filterWidth = trainedWidthOf(store_.header(), store_.evenSample())},
                   workspace.beside, job_.part(0, 0)),
          blocksAtOnce_(store_.blocksAtOnce(3 * store_.packing().splatBytes() + kMergeBytesPerSplat / 2)) {}

    const TempFile& scratch() const { return builder_.scratch(); }

    /// Returns nothing if the stream had no splats.
    std::optional<StoredTree> run() {
        if (store_.header().maxCount == 0)
            return std::nullopt;
        StoredTree tree = builder_.finish(cook(store_.regions()[0]));
        std::vector<NodeRecord*> leaves;
        addLeaves(tree, leaves);
        const auto regionOf = [&](std::size_t leaf) { return regions_.at(leaves[leaf]->content.offset); };
        const TrainingPixels pixels(store_.header().capture, static_cast<double>(store_.header().maxCount),
                                    leaves.size(), regionOf);
        for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
            const auto [trainingPixel, spacing, focalLength] = pixels.of(regionOf(leaf));
            leaves[leaf]->filterScale = {trainingPixel, spacing, focalLength};
        }
        inheritFilterScales(tree);
        return tree;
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
            return cook(cutIntoChunks(store_.packing().pointsOf(records), TreeBuilder::kNodeSplats), records);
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
        const OpenNode& leaf =
            nodes.emplace_back(builder_.leafOf(store_.packing().unpack(records, leaves[0])));
        const Region region = typicalRegionOf(leaf.splats);
        const std::scoped_lock lock(mutex_);
        regions_[leaf.tree.record.content.offset] = region;
        done_ += leaf.splats.size();
        job_.progress(static_cast<double>(done_) / static_cast<double>(store_.header().maxCount));
        return nodes;
    }

    BlockStore store_;
    Job job_;
    TreeBuilder builder_;
    std::size_t blocksAtOnce_;

    std::mutex mutex_;

    /// Each leaf has one here, under the offset of its content.
    std::map<std::uint64_t, Region> regions_;
    std::uint64_t done_ = 0;
};

/// Returns the environment with the scene's origin, SH degree and exposure, and adds its credits to the
/// scene's.
std::unique_ptr<SplatReader> environmentOf(StreamHeader& scene, const Job& job) {
    auto reader = concatenated(std::exchange(scene.capture.environment, {}), job);
    StreamHeader header = reader->header();
    for (const std::string& credit : header.capture.comments)
        if (std::ranges::count(scene.capture.comments, credit) == 0)
            scene.capture.comments.push_back(credit);
    if (header.shDegree > scene.shDegree)
        job.warn(fmt::format("the environment's SH are cut to the scene's degree of {}", scene.shDegree));
    header.capture.origin = scene.capture.origin;
    header.shDegree = scene.shDegree;
    const glm::dvec3 gain =
        toGlm(header.capture.labels.gain()) / glm::max(toGlm(scene.capture.labels.gain()), 1e-6);
    return changed(std::move(reader), header, [header, gain](Splats& batch) {
        bakeGain(batch, toArray(gain));
        bakeTransform(batch, {}, header.capture.origin);
        setShDegree(batch, header.shDegree);
    });
}

void setSource(StoredTree& tree, std::size_t source) {
    tree.source = source;
    for (StoredTree& child : tree.children)
        setSource(child, source);
}

} // namespace

void writeDotStipple(SplatReader& reader, TempFile& file, int effort, const Workspace& workspace,
                     const Job& job) {
    StreamHeader header = reader.header();
    std::array<std::optional<TreeCook>, 2> cooks;
    std::optional<StoredTree> sky;
    if (!header.capture.environment.empty())
        sky = cooks[1].emplace(*environmentOf(header, job), effort, workspace, job.part(0, 0)).run();
    SampledReader sampled(reader);
    std::optional<StoredTree> scene = cooks[0].emplace(sampled, effort, workspace, job.part(0, 0.98)).run();
    if (!scene)
        fail(ErrorKind::invalidArgument, "{}: no splat is left to write", file.name());

    header.capture.view.estimate = sampled.estimate(job);

    std::vector<StoredTree> trees;
    trees.push_back(std::move(*scene));
    if (sky)
        setSource(trees.emplace_back(std::move(*sky)), 1);
    const auto readContent = [&](const StoredTree& node, std::span<std::uint8_t> into) {
        cooks[node.source]->scratch().read(node.record.content.offset, into);
    };
    write(trees, header.shDegree, header.capture, readContent, file, job.part(0.98, 1, "write"));
}

} // namespace stipple::inline cooking
