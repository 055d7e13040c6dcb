#include "load/tier_tree.hpp"

#include "core/range_allocator.hpp"
#include "formats/untoldgs/codec.hpp"
#include "formats/untoldgs/file.hpp"
#include "io/crc32.hpp"

#include <algorithm>

namespace stipple::inline loading {
namespace {

/// A content's id holds its first chunk in the low bits, and its tier above them.
constexpr int kTierShift = 32;

/// The cook's trees are far shallower, so a deeper one did not come from the cook.
constexpr int kMaxDepth = 64;

bool isLeaf(const untoldgs::Node& node) {
    return node.children[0] == untoldgs::kNoChild && node.children[1] == untoldgs::kNoChild;
}

std::uint64_t finestSplatsOf(const DraftNode& draft) {
    std::uint64_t splats = draft.children.empty() ? draft.node.splats : 0;
    for (const DraftNode& child : draft.children)
        splats += finestSplatsOf(child);
    return splats;
}

} // namespace

TierTree::Tier::Tier(const ResourcePtr& opened, std::uint64_t finestCount, const Job& job)
    : file(opened, job), index(untoldgs::readIndex(*file.bytes(job))),
      shapes(index, finestCount, file.name()) {}

std::shared_ptr<TierTree> TierTree::open(std::span<const ResourcePtr> files, int maxShDegree,
                                         const Job& job) {
    const auto tree = std::make_shared<TierTree>();
    for (const ResourcePtr& file : files) {
        const untoldgs::Index& index = tree->tiers_.emplace_back(file, tree->facts_.count, job).index;
        const untoldgs::Header& finest = tree->tiers_.front().index.header;
        if (&file == files.data())
            tree->facts_ = cookedFacts(*tree->tiers_.front().file.bytes(job), maxShDegree);
        // Untold Engine's own tiers state no error, and each has a tree of its own.
        if (index.nodes.empty() || (&file != files.data() && index.nodes[0].geometricError == 0) ||
            index.header.assetBox != finest.assetBox ||
            index.header.storedShDegree() != finest.storedShDegree())
            return nullptr;
    }
    std::vector<DraftNode> tops;
    if (!tree->addLeaves(std::vector<std::uint32_t>(files.size()), 0, tops))
        return nullptr;
    DraftNode root = groupOf(std::move(tops));
    if (finestSplatsOf(root) != tree->facts_.count)
        return nullptr;

    tree->facts_.hasTiers = true;
    tree->facts_.coarseCount = tree->facts_.chunkCount = 0;
    tree->facts_.coarseRatioLog2 = {};
    tree->fingerprint_ = hashOf(std::as_bytes(std::span(tree->tiers_.front().index.levels[0])));
    tree->setRoot(std::move(root));
    return tree;
}

/// `places` has the node at the same path in each tier, as far as the coarsest that has no leaf above it.
/// Adds the leaves of that tier, and returns false if the trees differ.
bool TierTree::addLeaves(std::span<const std::uint32_t> places, int depth,
                         std::vector<DraftNode>& leaves) const {
    const std::size_t tier = places.size() - 1;
    if (const untoldgs::Node& own = tiers_[tier].index.nodes[places[tier]]; isLeaf(own)) {
        DraftNode leaf{nodeOf(tier, own)};
        if (leaf.node.splats == 0 || (tier > 0 && !addLeaves(places.first(tier), depth, leaf.children)))
            return false;
        leaves.push_back(std::move(leaf));
        return true;
    }
    for (std::size_t side = 0; side < 2; ++side) {
        std::vector<std::uint32_t> children;
        for (std::size_t finer = 0; finer <= tier; ++finer)
            children.push_back(tiers_[finer].index.nodes[places[finer]].children[side]);
        if (depth == kMaxDepth || std::ranges::count(children, untoldgs::kNoChild) > 0 ||
            !addLeaves(children, depth + 1, leaves))
            return false;
    }
    return true;
}

Node TierTree::nodeOf(std::size_t tier, const untoldgs::Node& leaf) const {
    Node node{.content = PartId{tier} << kTierShift | leaf.firstChunk,
              .chunks = leaf.chunkCount,
              .level = static_cast<std::uint8_t>(tier)};
    double area = 0;
    for (std::uint32_t chunk = leaf.firstChunk; chunk < leaf.firstChunk + leaf.chunkCount; ++chunk) {
        const Extent extent = tiers_[tier].shapes.of(chunk).extent;
        node.extent = chunk == leaf.firstChunk ? extent : joined(node.extent, extent);
        node.splats += tiers_[tier].index.levels[0][chunk].splatCount;
        area += outlineAreaOf(extent);
    }
    estimateSpacing(node, std::min(area, outlineAreaOf(node.extent)));
    return node;
}

std::span<const untoldgs::ChunkEntry> TierTree::chunksOf(const Part& part) const {
    return std::span(tiers_[part.node().level].index.levels[0])
        .subspan(static_cast<std::uint32_t>(part.id), part.node().chunks);
}

/// Any chunk may be short, and each is rounded up by itself.
std::uint64_t TierTree::bytesOf(const Part& part, int steps) const {
    return TreeSource::bytesOf(part, steps) +
           std::uint64_t{part.node().chunks} * steps * RangeAllocator::kGranule / 2;
}

std::uint64_t TierTree::batchOf(const Part& part, int /*step*/) const {
    return chunksOf(part).front().payloadOffset / RangedFile::kBatchBytes * tiers_.size() + part.node().level;
}

std::vector<Delivery> TierTree::fetch(std::span<const Slice> slices, const Job& job) {
    Tier& tier = tiers_[slices.front().part.node().level];
    const std::uint64_t storedBytes = untoldgs::bytesPerSplat(tier.index.header.storedShDegree());
    std::deque<Bytes> payloads;
    std::vector<RangeToRead> ranges;
    std::vector<std::size_t> firstPayloads;
    for (const Slice& slice : slices) {
        firstPayloads.push_back(payloads.size());
        for (const untoldgs::ChunkEntry& entry : chunksOf(slice.part))
            ranges.push_back({entry.payloadOffset, payloads.emplace_back(entry.splatCount * storedBytes)});
    }
    tier.file.read(ranges, job);
    return deliverEach(slices, job, [&](Delivery& delivery, std::size_t slice) {
        for (std::size_t next = firstPayloads[slice];
             const untoldgs::ChunkEntry& entry : chunksOf(delivery.slice.part)) {
            const std::size_t chunk = &entry - tier.index.levels[0].data();
            untoldgs::requireCrc(entry, chunk, crc32Of(payloads[next]), tier.file.name());
            const std::span stored = std::as_bytes(std::span(payloads[next++]));
            std::ranges::copy(stored.first(entry.coreBytes), std::back_inserter(delivery.records));
            std::ranges::copy(stored.subspan(entry.coreBytes, entry.splatCount * facts_.shBytes()),
                              std::back_inserter(delivery.sh));
            delivery.chunks.push_back({tier.shapes.of(chunk), entry.splatCount});
        }
    });
}

bool TierTree::reopen(const Job& job) {
    bool isNew = false;
    for (Tier& tier : tiers_)
        isNew |= tier.file.reopen(
            [&](const ByteSourcePtr& other) { return untoldgs::readIndex(*other) == tier.index; }, job);
    return isNew;
}

std::vector<Surfel> TierTree::sample(const Job& job) {
    return sampleCooked(tiers_.front().index, *tiers_.front().file.bytes(job));
}

} // namespace stipple::inline loading
