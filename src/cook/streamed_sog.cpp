// Each block of the store is cut into a few leaves, and each leaf is merged down level by level on its own,
// so that a viewer can mix levels with no gap or overlap. Within a block, a level's count goes to the leaves
// that lose most by merging. Leaves then fill each level's files in order. A file has 16 bits across the
// range of all its positions, so a leaf is split, or put in another file, where that would be too coarse for
// its splats.

#include "cook/streamed_sog.hpp"

#include "cook/block_store.hpp"
#include "cook/chunking.hpp"
#include "cook/losses.hpp"
#include "cook/merge.hpp"
#include "cook/tier_plan.hpp"
#include "core/bake.hpp"
#include "core/covariance.hpp"
#include "core/curve_order.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/sample.hpp"
#include "formats/sog/streamed_sog_writer.hpp"
#include "formats/sog/writer.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <utility>

namespace stipple::inline cooking {
namespace {

using Node = StreamedSogIndex::Node;

/// A leaf is what a viewer chooses a level for, and a file what it downloads.
constexpr std::size_t kLeafSplats = 1 << 15;
constexpr std::size_t kFileSplats = 1 << 18;

/// By default, levels go on until the coarsest is this small, or until a leaf would have only some dozens.
constexpr std::uint64_t kCoarsestSplats = 1 << 13;
constexpr int kMaxLevelsUnasked = 10;

/// This many levels take a leaf down to one splat.
constexpr int kMaxLevels = 16;

/// A leaf is not split for precision below this size, and a level has no more files open than this.
constexpr std::size_t kLeastSplitSplats = 512;
constexpr std::size_t kMostOpenFiles = 4;

/// A spread holds what decides how precisely a file would hold some splats.
struct Spread {
    Bounds centres;
    std::vector<Splat> sample;
    std::size_t stride = 1;

    explicit Spread(const Splats& splats) {
        constexpr std::size_t kSampledSplats = 64;
        for (const Splat& splat : splats.items)
            centres.include(toArray(glm::dvec3(toGlm(splat.position))));
        stride = splats.size() / kSampledSplats + 1;
        for (std::size_t i = 0; i < splats.size(); i += stride)
            sample.push_back(splats.items[i]);
    }

    RoundingError errorWithin(const Bounds& file) const {
        return {sample, stride, [&](const std::array<float, 3>& at) { return sogStep(file, at); }};
    }

    /// Returns whether the splats are about as precise in a file of this range as in one of their own.
    bool suits(const Bounds& file) const {
        return errorWithin(file).mean() <= errorWithin(centres).mean() + RoundingError::kNoticeable / 2;
    }
};

struct LeafLevel {
    Bytes records;
    Spread spread;
};

struct Leaf {
    Bounds bounds;
    std::vector<LeafLevel> levels;
};

/// Widens `bounds` to hold the splats out to one standard deviation, as viewers expect.
void includeSplats(const Splats& splats, Bounds& bounds) {
    for (const Splat& splat : splats.items) {
        const glm::dmat3 axes = scaledAxes(splat);
        const glm::dvec3 reach = glm::abs(axes[0]) + glm::abs(axes[1]) + glm::abs(axes[2]);
        const glm::dvec3 centre = toGlm(splat.position);
        constexpr double kFar = std::numeric_limits<float>::max();
        bounds.include(
            Bounds{toArray(glm::max(centre - reach, -kFar)), toArray(glm::min(centre + reach, kFar))});
    }
}

Bytes packAlongCurve(const Splats& splats, const Packing& packing) {
    Bytes records(splats.size() * packing.recordBytes());
    packing.pack(gatherSplats(splats, curveOrder(splats.items)), 0, records);
    return records;
}

std::uint64_t halved(std::uint64_t count, std::size_t times) {
    return (count + (std::uint64_t{1} << times) - 1) >> times;
}

/// Appends the leaf, or its parts if it is too wide for its own splats.
void addPreciseLeaves(ChunkMembers members, const Packing& packing, ByteView records,
                      std::vector<ChunkMembers>& leaves) {
    const Splats splats = packing.unpack(records, members);
    const Spread spread(splats);
    if (members.size() < kLeastSplitSplats ||
        spread.errorWithin(spread.centres).mean() <= RoundingError::kNoticeable / 2)
        return leaves.push_back(std::move(members));
    std::vector<IndexedPoint> points(members.size());
    for (std::size_t i = 0; i < points.size(); ++i)
        points[i] = {splats.items[i].position, members[i]};
    for (ChunkMembers& part : cutIntoChunks(std::move(points), (members.size() + 1) / 2).allChunks())
        addPreciseLeaves(std::move(part), packing, records, leaves);
}

std::vector<Leaf> leavesOf(const BlockStore& store, std::size_t block, const TierPlan& plan,
                           const MergeOptions& merging, const Job& job) {
    const Packing& packing = store.packing();
    const Bytes records = store.readBlock(block);
    const std::size_t count = records.size() / packing.recordBytes();
    const std::size_t evenLeaves = (count + kLeafSplats - 1) / kLeafSplats;
    std::vector<ChunkMembers> members;
    for (ChunkMembers& leaf :
         cutIntoChunks(packing.pointsOf(records), (count + evenLeaves - 1) / evenLeaves).allChunks())
        addPreciseLeaves(std::move(leaf), packing, records, members);

    std::vector<MergeCurve> curves(members.size());
    if (plan.counts.size() > 1)
        parallelTasks(members.size(), [&](std::size_t i) {
            curves[i] = measureMerging(packing.unpack(records, members[i]), job);
        });

    std::vector<Leaf> leaves(members.size());
    parallelTasks(members.size(), [&](std::size_t i) {
        std::vector levels{packing.unpack(records, members[i])};
        for (std::size_t level = 1; level < plan.counts.size(); ++level) {
            // The count is rounded so that the blocks' counts add up to the whole scene's.
            const std::uint64_t total =
                halved(store.splatsBefore(block + 1), level) - halved(store.splatsBefore(block), level);
            const std::size_t share = std::min(shareCount(curves, total)[i], levels.back().size());
            levels.push_back(mergeDown(levels[plan.sourceOf(level)], share, merging, job).splats);
        }
        for (const Splats& splats : levels) {
            includeSplats(splats, leaves[i].bounds);
            leaves[i].levels.push_back({packAlongCurve(splats, packing), Spread(splats)});
        }
    });
    return leaves;
}

/// Gathers the leaves' runs into files. They wait on disk, since every level has some open at once.
class SogFiles {
public:
    SogFiles(StreamedSogIndex& index, const Packing& packing, const Workspace& workspace)
        : index_(index), packing_(packing), open_(index.counts.size()), filesOfLevel_(index.counts.size()),
          waiting_(workspace.beside) {}

    Node add(const Leaf& leaf) {
        Node node{.bounds = leaf.bounds};
        for (std::uint32_t level = 0; level < leaf.levels.size(); ++level) {
            const auto& [records, spread] = leaf.levels[level];
            const auto file = fileFor(spread, level);
            const std::size_t count = records.size() / packing_.recordBytes();
            node.levels.push_back({level, file->number, {file->splats, count}});
            file->pieces.emplace_back(waiting_.append(records), records.size());
            file->spreads.push_back(spread);
            file->centres.include(spread.centres);
            file->splats += count;
            index_.counts[level] += count;
            if (file->splats >= kFileSplats)
                close(level, file);
        }
        return node;
    }

    void closeAll() {
        for (std::uint32_t level = 0; level < open_.size(); ++level)
            while (!open_[level].empty())
                close(level, open_[level].begin());
    }

    /// Returns the rounding error of the finest level's closed files.
    const RoundingError& rounding() const { return rounding_; }

    /// Hands each full file to `encode`, `atOnce` at a time, and forgets it.
    void encodeFull(std::size_t atOnce,
                    const std::function<void(const std::string& name, const Splats&)>& encode) {
        for (std::size_t first = 0; first < full_.size(); first += atOnce)
            parallelTasks(std::min(atOnce, full_.size() - first), [&](std::size_t i) {
                const Splats splats = take(full_[first + i]);
                encode(index_.files[full_[first + i].number], splats);
            });
        full_.clear();
    }

private:
    struct File {
        std::uint32_t number = 0;
        std::size_t splats = 0;
        std::vector<std::pair<std::uint64_t, std::size_t>> pieces; ///< The pieces are ranges of `waiting_`.
        std::vector<Spread> spreads;
        Bounds centres;

        bool canTake(const Spread& spread) const {
            Bounds grown = centres;
            grown.include(spread.centres);
            return spread.suits(grown) &&
                   std::ranges::all_of(spreads, [&](const Spread& held) { return held.suits(grown); });
        }
    };

    std::vector<File>::iterator fileFor(const Spread& spread, std::uint32_t level) {
        std::vector<File>& files = open_[level];
        const auto fitting = std::ranges::find_if(
            files, [&](const File& file) { return spread.sample.empty() || file.canTake(spread); });
        if (fitting != files.end())
            return fitting;
        if (files.size() == kMostOpenFiles)
            close(level, files.begin());
        index_.files.push_back(fmt::format("{}_{}/meta.json", level, filesOfLevel_[level]++));
        return files.insert(files.end(), {static_cast<std::uint32_t>(index_.files.size() - 1)});
    }

    void close(std::uint32_t level, std::vector<File>::iterator file) {
        for (const Spread& spread : std::exchange(file->spreads, {}))
            if (level == 0)
                rounding_ += spread.errorWithin(file->centres);
        if (file->splats > 0)
            full_.push_back(std::move(*file));
        open_[level].erase(file);
    }

    Splats take(const File& file) {
        Bytes records(file.splats * packing_.recordBytes());
        std::uint8_t* to = records.data();
        for (const auto& [offset, size] : file.pieces) {
            waiting_.read(offset, {std::exchange(to, to + size), size});
            waiting_.discard(offset, size);
        }
        return packing_.unpack(records);
    }

    StreamedSogIndex& index_;
    const Packing& packing_;
    std::vector<std::vector<File>> open_;
    std::vector<int> filesOfLevel_;
    std::vector<File> full_;
    TempFile waiting_;
    RoundingError rounding_;
};

/// Appends an inner node, and after it the subtrees that `addChild` appends.
template <typename AddChild>
void addInnerNode(std::vector<Node>& nodes, const AddChild& addChild) {
    const std::size_t number = nodes.size();
    nodes.emplace_back();
    for (int side = 0; side < 2; ++side) {
        const auto child = static_cast<std::uint32_t>(nodes.size());
        addChild(side);
        nodes[number].children.push_back(child);
        nodes[number].bounds.include(nodes[child].bounds);
    }
}

void addLeaves(std::vector<Node>& nodes, std::span<Node> leaves) {
    if (leaves.size() == 1)
        return nodes.push_back(std::move(leaves[0]));
    const std::size_t front = leaves.size() / 2;
    addInnerNode(
        nodes, [&](int side) { addLeaves(nodes, side == 0 ? leaves.first(front) : leaves.subspan(front)); });
}

void addRegion(std::vector<Node>& nodes, const BlockStore& store, std::uint32_t number,
               std::span<std::vector<Node>> leavesOfBlock) {
    const BlockStore::Region& region = store.regions()[number];
    if (region.blockCount == 1)
        return addLeaves(nodes, leavesOfBlock[region.firstBlock]);
    addInnerNode(nodes, [&](int side) { addRegion(nodes, store, region.children[side], leavesOfBlock); });
}

/// The environment is one SOG in a folder of its own, which shares the scene's origin.
void addEnvironment(StreamedSogIndex& index, OutputSet& outputs, const std::string& path, int sogVersion,
                    const Job& job) {
    constexpr const char* kName = "env/meta.json";
    Capture& capture = index.capture;
    auto reader = concatenated(std::exchange(capture.environment, {}), job);
    StreamHeader header = reader->header();
    if (header.maxCount == 0)
        return;
    if (header.maxCount > kMaxSogSplats)
        fail(ErrorKind::limit, "{}: an environment holds at most {} splats", path, kMaxSogSplats);
    for (const std::string& credit : header.capture.comments)
        if (std::ranges::count(capture.comments, credit) == 0)
            capture.comments.push_back(credit);
    header.capture.origin = capture.origin;
    reader = changed(std::move(reader), header,
                     [origin = capture.origin](Splats& batch) { bakeTransform(batch, {}, origin); });
    Splats splats = readAll(*fittedTo(sogLimits(sogVersion), std::move(reader), false, job), job);
    if (splats.empty())
        return;
    writeSog(*readerOver(std::move(splats)), outputs,
             std::filesystem::path(path).replace_filename(kName).string(), sogVersion, job);
    index.environment = kName;
}

int levelsFor(std::uint64_t splats) {
    int levels = 1;
    while (levels < kMaxLevelsUnasked && halved(splats, levels - 1) > kCoarsestSplats)
        ++levels;
    return levels;
}

} // namespace

FormatLimits streamedSogLimits(int sogVersion) {
    FormatLimits limits = sogLimits(sogVersion);
    limits.storesEnvironment = true;
    limits.positionStep = nullptr;
    return limits;
}

void writeStreamedSog(SplatReader& reader, OutputSet& outputs, const std::string& path,
                      const StreamedSogOptions& options, const Workspace& workspace, const Job& job) {
    if (options.levels < 0 || options.levels > kMaxLevels)
        fail(ErrorKind::invalidArgument, "a Streamed SOG may have 1 to {} levels, not {}", kMaxLevels,
             options.levels);
    BlockStore store(reader, Precision::exact, kBlockSplats, workspace, job.part(0, 0.05));
    const StreamHeader& header = store.header();
    const int levels = options.levels > 0 ? options.levels : levelsFor(header.maxCount);
    CookOptions tiers;
    tiers.tiers = levels;
    tiers.effort = options.effort;
    const TierPlan plan = planTiers(header.maxCount, tiers, kLeafSplats);
    const MergeOptions merging{options.effort, sogLimits(options.sogVersion).maxOpacity,
                               filterWidthOf(header, store.evenSample())};
    StreamedSogIndex index{.counts = std::vector<std::uint64_t>(levels), .capture = header.capture};
    addEnvironment(index, outputs, path, options.sogVersion, job.part(0, 0));

    const Job cooking = job.part(0.05, 1, "cook");
    const Job quiet = cooking.part(0, 0);
    std::atomic<std::uint64_t> encoded = 0;
    const auto encode = [&](const std::string& name, const Splats& splats) {
        auto meta = std::filesystem::path(path).replace_filename(name);
        for (const NamedBytes& file : encodeSog(splats, {.version = options.sogVersion}, quiet))
            outputs.add(meta.replace_filename(file.name).string(), file.bytes);
        cooking.progress(static_cast<double>(encoded += splats.size()) /
                         static_cast<double>(2 * header.maxCount));
    };

    SogFiles files(index, store.packing(), workspace);
    std::vector<std::vector<Node>> leavesOfBlock(store.blockCount());
    const std::size_t atOnce = store.blocksAtOnce(5 * store.packing().splatBytes() + kMergeBytesPerSplat);
    for (std::size_t first = 0; first < store.blockCount(); first += atOnce) {
        std::vector<std::vector<Leaf>> cooked(std::min(atOnce, store.blockCount() - first));
        parallelTasks(cooked.size(),
                      [&](std::size_t i) { cooked[i] = leavesOf(store, first + i, plan, merging, quiet); });
        store.discardBefore(first + cooked.size());
        for (std::size_t i = 0; i < cooked.size(); ++i)
            for (const Leaf& leaf : std::exchange(cooked[i], {}))
                leavesOfBlock[first + i].push_back(files.add(leaf));
        if (first + cooked.size() == store.blockCount())
            files.closeAll();
        files.encodeFull(atOnce, encode);
    }

    files.rounding().report("they lie far apart, so write a .ply", job);
    addRegion(index.nodes, store, 0, leavesOfBlock);
    outputs.add(path, asBytes(formatStreamedSogIndex(index)));
}

} // namespace stipple::inline cooking
