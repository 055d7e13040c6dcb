// All tiers are cooked in one depth-first walk down the store's regions and on through each block's chunk
// tree. On the way down, a region's count at every step of the plan is shared between its parts. On the way
// up, a region that is small enough at some step gathers its parts' splats of an earlier step, merges them,
// and becomes a leaf there. So no step is ever held whole, and what happens in a region depends on nothing
// outside it but its counts.

#include "cook/tiers.hpp"

#include "cook/chunk_encoding.hpp"
#include "cook/chunking.hpp"
#include "cook/merge.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/sample.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

namespace stipple::inline cooking {
namespace {

/// A leaf of a merged tier has at most this many splats. More lets the merge put its splats where they matter
/// across a wider area; fewer lets a renderer mix tiers more finely.
constexpr std::uint64_t kMergedLeafSplats = 8192;

/// Beside its record, a splat that is being cooked has its point and its place in a chunk.
constexpr std::size_t kWorkingBytesPerSplat = 32;

struct Place {
    int depth = 0;

    /// The region has a count of splats for each step that it makes itself. Later steps fall to an ancestor.
    std::vector<std::uint64_t> counts;
};

struct CookedLeaf {
    std::size_t tier = 0;
    untoldgs::Leaf leaf;
    untoldgs::Box assetBox = untoldgs::Box::empty();
    double sumOfSquaredExtents = 0;
    RoundingError rounding;
};

struct CookedRegion {
    /// These leaves are not written yet. Those of each tier are in order.
    std::vector<CookedLeaf> leaves;

    /// The region has its splats here for each step that it makes. Splats that no later step is merged from
    /// have been let go.
    std::vector<Merged> steps;
};

std::size_t bytesPerSplatInTheWorks(const BlockStore& store, const TierPlan& plan) {
    std::uint64_t tierSplats = 0;
    for (const std::size_t step : plan.stepOfTier)
        tierSplats += plan.counts[step];
    const std::size_t encoded = untoldgs::bytesPerSplat(store.header().shDegree) + untoldgs::kRecordBytes / 4;
    // One batch of blocks is written while the next is cooked. Only part of one is merged at a time.
    return store.packing().recordBytes() + kWorkingBytesPerSplat + 2 * encoded * tierSplats / plan.counts[0] +
           (plan.counts.size() > 1 ? 2 * store.packing().splatBytes() + kMergeBytesPerSplat / 2 : 0);
}

/// Returns whether one chunk of all the splats would place most of them to within a quarter of their length.
bool arePreciseInOneChunk(const Splats& splats) {
    const Bounds box = boundsOf(splats);
    const double step = std::ranges::max(toArray(toGlm(box.max) - toGlm(box.min))) / 1024;
    const double leastLogLength = std::log(4 * step);
    const auto precise = std::ranges::count_if(
        splats.items, [&](const Splat& splat) { return std::ranges::max(splat.logScale) >= leastLogLength; });
    return 2 * precise >= std::ssize(splats.items);
}

std::vector<Splats> chunksOf(const Splats& splats, std::size_t chunkSize) {
    // The last tier of a full set is one chunk, strays and all, unless they would ruin it.
    if (splats.size() <= chunkSize && arePreciseInOneChunk(splats))
        return {splats};
    std::vector<Splats> chunks;
    for (const ChunkMembers& members : cutIntoChunks(pointsOf(splats), chunkSize).allChunks())
        chunks.push_back(gatherSplats(splats, members));
    return chunks;
}

class TierCook {
public:
    TierCook(BlockStore& store, const TierPlan& plan, std::size_t chunkSize, std::span<TierFile> tiers,
             Job job)
        : store_(store), plan_(plan), chunkSize_(chunkSize), tiers_(tiers), job_(std::move(job)),
          merging_{.effort = plan.effort, .filterWidth = filterWidthOf(store.header(), store.evenSample())},
          blocksAtOnce_(store.blocksAtOnce(bytesPerSplatInTheWorks(store, plan))),
          sumsOfSquaredExtents_(tiers.size()) {
        for (std::size_t step = 0; step < plan.counts.size(); ++step)
            totalWork_ += workOfStep(step, plan.counts);
        for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
            const std::size_t chunks = plan.counts[plan.stepOfTier[tier]] / chunkSize * 9 / 8 + 64;
            writers_.emplace_back(*tiers[tier].file, tiers[tier].header, chunks, chunks / 2);
        }
    }

    void run() {
        write(cookInBatches(store_.regions()[0], {.counts = plan_.counts}).leaves);
        rounding_.report(
            "they lie far apart, so use smaller chunks (export --splat-chunk-splats) or write a .ply", job_);
        parallelTasks(tiers_.size(), [&](std::size_t tier) {
            const double mean =
                sumsOfSquaredExtents_[tier] / static_cast<double>(plan_.counts[plan_.stepOfTier[tier]]);
            tiers_[tier].header = writers_[tier].finish(assetBox_, static_cast<float>(mean));
            for (std::size_t level = 1; level <= tiers_[tier].header.coarse.levelCount; ++level)
                tiers_[tier].coarseSplats.push_back(writers_[tier].splatsAt(level));
        });
    }

private:
    using Region = BlockStore::Region;
    using PartPlaces = std::array<Place, 2>;
    using Parts = std::array<CookedRegion, 2>;

    /// Returns the leaves of its last batch unwritten, and writes `earlier` ones while it cooks its first.
    CookedRegion cookInBatches(const Region& region, const Place& place,
                               std::vector<CookedLeaf> earlier = {}) {
        if (region.blockCount <= blocksAtOnce_) {
            CookedRegion cooked;
            parallelTasks(2, [&](std::size_t task) {
                if (task == 0) {
                    write(std::move(earlier));
                    store_.discardBefore(region.firstBlock);
                } else {
                    cooked = cookAtOnce(region, place);
                }
            });
            return cooked;
        }
        const PartPlaces places = divide(place, sizesOfParts(region));
        Parts parts;
        parts[0] = cookInBatches(partOf(region, 0), places[0], std::move(earlier));
        parts[1] = cookInBatches(partOf(region, 1), places[1], std::exchange(parts[0].leaves, {}));
        return join(place, std::move(parts));
    }

    CookedRegion cookAtOnce(const Region& region, const Place& place) {
        if (region.blockCount == 1) {
            const Bytes records = store_.readBlock(region.firstBlock);
            return cookTree(cutIntoChunks(store_.packing().pointsOf(records), chunkSize_), records, place);
        }
        return cookParts(place, sizesOfParts(region), [&](std::size_t side, const Place& partPlace) {
            return cookAtOnce(partOf(region, side), partPlace);
        });
    }

    CookedRegion cookTree(const ChunkPartition& tree, ByteView records, const Place& place) {
        if (!tree.children.empty())
            return cookParts(place, {tree.children[0].pointCount, tree.children[1].pointCount},
                             [&](std::size_t side, const Place& partPlace) {
                                 return cookTree(tree.children[side], records, partPlace);
                             });
        std::vector<Splats> chunks;
        for (const ChunkMembers& members : tree.chunks)
            chunks.push_back(store_.packing().unpack(records, members));
        CookedRegion cooked{.steps = {{emptyLike(chunks[0])}}};
        if (plan_.counts.size() > 1)
            for (const Splats& chunk : chunks)
                appendSplats(cooked.steps[0].splats, chunk);
        cooked.leaves.push_back(cookLeaf(std::move(chunks), 0, place.depth, 0));
        advance(tree.pointCount);
        mergeSteps(place, cooked);
        return cooked;
    }

    template <typename CookPart>
    CookedRegion cookParts(const Place& place, const std::array<std::uint64_t, 2>& sizes,
                           const CookPart& cookPart) {
        const PartPlaces places = divide(place, sizes);
        Parts parts;
        parallelTasks(2, [&](std::size_t side) { parts[side] = cookPart(side, places[side]); });
        return join(place, std::move(parts));
    }

    /// The parts make the steps at which the region is too large for a leaf.
    PartPlaces divide(const Place& place, const std::array<std::uint64_t, 2>& sizes) const {
        const std::uint64_t leafSplats = std::max<std::uint64_t>(kMergedLeafSplats, 2 * chunkSize_);
        const auto firstOwn = std::find_if(place.counts.begin() + 1, place.counts.end(),
                                           [&](std::uint64_t count) { return count <= leafSplats; });
        auto [front, back] = shareSteps({place.counts.begin(), firstOwn}, sizes, chunkSize_);
        return {{{place.depth + 1, std::move(front)}, {place.depth + 1, std::move(back)}}};
    }

    CookedRegion join(const Place& place, Parts parts) {
        auto& [cooked, back] = parts;
        std::ranges::move(back.leaves, std::back_inserter(cooked.leaves));
        for (std::size_t step = 0; step < cooked.steps.size(); ++step) {
            const Merged more = std::move(back.steps[step]);
            appendSplats(cooked.steps[step].splats, more.splats);
            cooked.steps[step].error = std::max(cooked.steps[step].error, more.error);
        }
        mergeSteps(place, cooked);
        return std::move(cooked);
    }

    void mergeSteps(const Place& place, CookedRegion& cooked) {
        for (std::size_t step = cooked.steps.size(); step < place.counts.size(); ++step) {
            const Merged& source = cooked.steps[plan_.sourceOf(step)];
            Merged merged = mergeDown(source.splats, place.counts[step], merging_, job_.part(0, 0));
            merged.error = std::max(std::hypot(source.error, merged.error), cooked.steps.back().error);
            if (const auto found = std::ranges::find(plan_.stepOfTier, step); found != plan_.stepOfTier.end())
                cooked.leaves.push_back(cookLeaf(chunksOf(merged.splats, chunkSize_),
                                                 found - plan_.stepOfTier.begin(), place.depth,
                                                 merged.error));
            cooked.steps.push_back(std::move(merged));
            advance(workOfStep(step, place.counts));
        }
        const std::size_t next = cooked.steps.size();
        for (Merged& spent :
             std::span(cooked.steps).first(next < plan_.counts.size() ? plan_.sourceOf(next) : next))
            spent.splats = {};
    }

    /// Returns a rough cost, in units of the time it takes to cook a splat that needs no merging.
    std::uint64_t workOfStep(std::size_t step, const std::vector<std::uint64_t>& counts) const {
        constexpr std::array<std::uint64_t, 3> kMergeWork{1, 2, 10};
        return counts[step] + (step == 0 ? 0 : kMergeWork[plan_.effort] * counts[plan_.sourceOf(step)]);
    }

    CookedLeaf cookLeaf(std::vector<Splats> chunks, std::size_t tier, int depth, double error) const {
        CookedLeaf cooked{tier, {depth, static_cast<float>(error)}};
        for (Splats& splats : chunks) {
            cooked.rounding += roundingInChunk(splats.items);
            CookedChunk chunk = cookChunk(std::move(splats), tiers_[tier].header.coarse, job_);
            cooked.leaf.chunks.push_back(std::move(chunk.levels));
            cooked.assetBox.include(chunk.assetBox);
            cooked.sumOfSquaredExtents += chunk.sumOfSquaredExtents;
        }
        return cooked;
    }

    void write(std::vector<CookedLeaf> leaves) {
        parallelTasks(tiers_.size(), [&](std::size_t tier) {
            for (CookedLeaf& cooked : leaves) {
                if (cooked.tier != tier)
                    continue;
                writers_[tier].add(std::exchange(cooked.leaf, {}));
                sumsOfSquaredExtents_[tier] += cooked.sumOfSquaredExtents;
                if (tier == 0) {
                    assetBox_.include(cooked.assetBox);
                    rounding_ += cooked.rounding;
                }
            }
        });
    }

    void advance(std::uint64_t splats) {
        job_.progress(static_cast<double>(workDone_ += splats) / static_cast<double>(totalWork_));
    }

    const Region& partOf(const Region& region, std::size_t side) const {
        return store_.regions()[region.children[side]];
    }

    std::array<std::uint64_t, 2> sizesOfParts(const Region& region) const {
        return {store_.splatsIn(partOf(region, 0)), store_.splatsIn(partOf(region, 1))};
    }

    BlockStore& store_;
    const TierPlan& plan_;
    std::size_t chunkSize_;
    std::span<TierFile> tiers_;
    Job job_;
    const MergeOptions merging_;
    std::size_t blocksAtOnce_;

    std::deque<untoldgs::Writer> writers_;
    std::vector<double> sumsOfSquaredExtents_;
    untoldgs::Box assetBox_ = untoldgs::Box::empty();
    RoundingError rounding_;

    std::uint64_t totalWork_ = 0;
    std::atomic<std::uint64_t> workDone_ = 0;
};

} // namespace

void writeTiers(BlockStore& store, const TierPlan& plan, std::size_t chunkSize, std::span<TierFile> tiers,
                const Job& job) {
    TierCook(store, plan, chunkSize, tiers, job).run();
}

} // namespace stipple::inline cooking
