#include "load/tree_source.hpp"

#include "core/range_allocator.hpp"
#include "load/chunked_splats.hpp"

#include <algorithm>

namespace stipple::inline loading {
namespace {

/// A chunk takes this many bytes of its node's table, which render/gpu_asset.hpp lays out.
constexpr std::uint64_t kTableBytesPerChunk = 128;

void coverChildren(DraftNode& draft) {
    for (DraftNode& child : draft.children) {
        coverChildren(child);
        if (!child.node.isEnvironment)
            draft.node.extent = joined(draft.node.extent, child.node.extent);
    }
    // A sky has no box, so a node above one must be in view from anywhere too.
    if (std::ranges::any_of(draft.children, [](const DraftNode& child) { return child.node.isEnvironment; }))
        draft.node.extent.reach = 1e30F;
}

} // namespace

double outlineAreaOf(const Extent& extent) {
    const glm::dvec3 size = glm::dvec3(extent.high) - glm::dvec3(extent.low);
    const glm::dvec3 sides = glm::max(size, std::max({size.x, size.y, size.z, 1e-9}) / 100);
    return glm::dot(sides, glm::dvec3(sides.y, sides.z, sides.x)) / 2;
}

void estimateSpacing(Node& node, double area) {
    // Levels that were not fitted as a tree need about twice the splats to look as good.
    node.error = node.spacing = static_cast<float>(std::sqrt(2 * area / static_cast<double>(node.splats)));
}

DraftNode groupOf(std::vector<DraftNode> nodes) {
    if (nodes.size() == 1)
        return std::move(nodes.front());
    return {{.extent = nodes.empty() ? Extent{} : nodes.front().node.extent}, std::move(nodes)};
}

std::uint32_t TreeSource::chunksFor(std::uint64_t splats) {
    return static_cast<std::uint32_t>(ChunkedSplats::chunksFor(splats));
}

std::uint64_t TreeSource::bytesOf(const Part& part, int steps) const {
    if (steps == 0 || part.kind != Part::Kind::content)
        return 0;
    return RangeAllocator::roundUp(part.node().splats *
                                   (facts_.recordBytes() + part.node().motionBytes + facts_.shBytes())) +
           RangeAllocator::roundUp(part.node().chunks * kTableBytesPerChunk);
}

void TreeSource::setRoot(std::shared_ptr<NodePage> root) {
    root_ = std::move(root);
    std::vector<std::uint32_t> open{0};
    for (std::size_t next = 0; next < open.size(); ++next) {
        const Node& node = root_->nodes[open[next]];
        if (!node.period.contains(0))
            continue;
        if (node.splats > 0)
            addCoarsest(contentOf(*root_, open[next]), bytesOf(contentOf(*root_, open[next]), 1));
        else if (node.childPage == kNoPart)
            for (std::uint32_t child = 0; child < node.childCount; ++child)
                open.push_back(node.firstChild + child);
    }
}

void TreeSource::setRoot(DraftNode root) {
    coverChildren(root);
    std::vector<const DraftNode*> drafts{&root};
    std::vector<Node> nodes;
    while (nodes.size() < drafts.size()) {
        const DraftNode& draft = *drafts[nodes.size()];
        Node& node = nodes.emplace_back(draft.node);
        node.firstChild = static_cast<std::uint32_t>(drafts.size());
        node.childCount = static_cast<std::uint32_t>(draft.children.size());
        for (const DraftNode& child : draft.children)
            drafts.push_back(&child);
    }
    setRoot(std::make_shared<NodePage>(std::move(nodes)));
}

void TreeSource::encode(SplatReader& reader, Delivery& delivery, const Job& job) {
    ChunkedSplats chunks(reader, job, 0, ChunkedSplats::Of::node);
    const AssetFacts& facts = chunks.facts();
    const std::uint64_t recordBytes = facts.recordBytes() + facts.motionBytes;
    delivery.records.resize(facts.count * recordBytes);
    delivery.sh.resize(facts.count * facts.shBytes());
    for (std::size_t chunk = 0; chunk < facts.chunkCount; ++chunk) {
        const std::uint32_t splats = chunks.counts(chunk)[0];
        const auto shareOf = [&](std::vector<std::byte>& bytes, std::uint64_t each) {
            return std::span(bytes).subspan(chunk * ChunkedSplats::kChunkSplats * each, splats * each);
        };
        delivery.chunks.push_back({chunks.read(chunk, shareOf(delivery.records, recordBytes),
                                               shareOf(delivery.sh, facts.shBytes())),
                                   splats});
    }
}

} // namespace stipple::inline loading
