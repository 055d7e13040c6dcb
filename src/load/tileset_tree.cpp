#include "load/tileset_tree.hpp"

#include "cook/partition.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "io/referrer.hpp"
#include "load/chunked_splats.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

namespace stipple::inline loading {
namespace {

using tiles3d::Tile;

/// A page looks at no more tiles than this. Further siblings are grouped by place, in pages of their own.
constexpr std::size_t kMostPageTiles = 16;

/// A sample goes down the tree until it has this many splats, or has read this many pages.
constexpr std::uint64_t kLeastSampledTileSplats = 8192;
constexpr std::size_t kMostSampledPages = 32;

std::unique_ptr<SplatReader> croppedTo(const Extent& box, std::unique_ptr<SplatReader> reader) {
    const StreamHeader header = reader->header();
    return changed(std::move(reader), header, [box](Splats& batch) {
        removeSplats(batch, [&](std::size_t i) {
            const glm::vec3 centre = toGlm(batch.items[i].position);
            return glm::clamp(centre, box.low, box.high) != centre;
        });
    });
}

} // namespace

/// A node has the tile whose content it draws, or the tiles beneath it, or both.
struct TilesetTree::Entry {
    std::optional<Tile> tile;

    /// If there are no siblings, the tiles beneath the node are the tile's children.
    std::vector<Tile> siblings;

    /// The node's tiles replace the content of this tile, the nearest above them. A spare draws its own part
    /// of that content.
    std::shared_ptr<const Tile> replaced;
    std::uint64_t replacedSplats = 0;
    bool isSpare = false;
};

struct TilesetTree::Draft {
    Node node;
    Entry entry;

    /// The children lie in the same page.
    std::vector<Draft> children;
};

struct TilesetTree::Page final : NodePage {
    Page(std::vector<Node> all, std::vector<Entry> own, std::shared_ptr<NodePage> parent,
         std::shared_ptr<std::atomic<std::size_t>> counter)
        : NodePage(std::move(all), std::move(parent)), entries(std::move(own)),
          liveNodes(std::move(counter)) {
        *liveNodes += nodes.size();
    }

    ~Page() override { *liveNodes -= nodes.size(); }

    static const Entry& entryOf(const NodePage& page, std::uint32_t index) {
        return static_cast<const Page&>(page).entries[index];
    }

    const std::vector<Entry> entries;
    const std::shared_ptr<std::atomic<std::size_t>> liveNodes;
};

TilesetTree::TilesetTree(const DetectedSource& source, const ReadOptions& options, const Job& job)
    : referrer_(source.referrer), tileset_(source.json.value(), opener(job)) {
    const Extent box = tileset_.extentOf(tileset_.root());
    facts_ = ChunkedSplats::factsOf({tileset_.splats().value_or(0),
                                     std::min(tileset_.shDegree(), options.maxShDegree), tileset_.capture()});
    if (!tileset_.splats())
        judgeByOneLeaf(options.maxShDegree, job);
    facts_.chunkCount = 0;
    facts_.isOrdered = true;
    facts_.bounds = {toArray(glm::dvec3(box.low)), toArray(glm::dvec3(box.high))};
    fingerprint_ = hashOf(std::as_bytes(std::span(&box, 1)));
    setRoot(pageOf({draftOf(tileset_.root(), job)}, nullptr, job));
}

tiles3d::OpenFile TilesetTree::opener(const Job& job) const {
    return [this, job](const std::string& name) { return referrer_->open(name, job); };
}

/// Sets the SH degree, the model, the filter and a guess at the count, as if all branches were like the first
/// that can be read.
void TilesetTree::judgeByOneLeaf(int maxShDegree, const Job& job) {
    constexpr int kMostLostTiles = 8;
    std::vector<std::pair<Tile, double>> waiting{{tileset_.root(), 1}};
    std::optional<Error> failure;
    int failures = 0;
    for (std::size_t seen = 0;
         !waiting.empty() && failures < kMostLostTiles && seen < tiles3d::kMaxTiles / 16; ++seen) {
        const auto [tile, likeIt] = std::move(waiting.back());
        waiting.pop_back();
        try {
            if (tile.hasChildren) {
                // The tile itself is the fallback, if no tile beneath it can be read.
                waiting.emplace_back(tile, likeIt).first.hasChildren = false;
                const std::vector<Tile> children = tileset_.childrenOf(tile, opener(job));
                for (const Tile& child : children | std::views::reverse)
                    waiting.emplace_back(child, std::min(likeIt * static_cast<double>(children.size()), 1e9));
            } else if (!tile.contents.empty()) {
                ChunkedSplats leaf(*tileset_.openContents(tile, opener(job), maxShDegree, job),
                                   job.part(0, 0));
                facts_ = leaf.facts();
                facts_.count = std::max<std::uint64_t>(facts_.count * static_cast<std::uint64_t>(likeIt), 1);
                filterScale_ = leaf.typicalFilterScale(tileset_.capture(), facts_.count);
                return;
            }
        } catch (const Error& error) {
            job.throwIfCancelled();
            if (error.kind() == ErrorKind::limit)
                throw;
            failure = failure.value_or(error);
            ++failures;
        }
    }
    throw failure.value_or(
        Error(ErrorKind::unsupported, referrer_->file().name + ": is a tileset without content"));
}

std::unique_ptr<SplatReader> TilesetTree::open(const Tile& tile, const Job& job) const {
    return atDegree(tileset_.openContents(tile, opener(job), facts_.shDegree, job), facts_.shDegree);
}

/// A node with a page has one child there, which groups the rest. So it need not know how many they are.
TilesetTree::Draft TilesetTree::draftOf(const Tile& tile, const Job& job) const {
    Draft draft{{.extent = tileset_.extentOf(tile), .childCount = tile.hasChildren ? 1U : 0U}, {tile}};
    Node& node = draft.node;
    node.level = static_cast<std::uint8_t>(tile.facts ? tile.facts->level : tile.hasChildren ? 1 : 0);
    if (tile.facts) {
        node.splats = tile.contents.empty() ? 0 : tile.facts->splats;
    } else if (!tile.contents.empty()) {
        try {
            node.splats = open(tile, job)->header().maxCount;
        } catch (const Error&) {
            job.throwIfCancelled();
            // The tile fails again when a view wants it, and is then reported.
            node.splats = 1;
        }
    }
    if (node.splats == 0)
        return draft;
    node.chunks = chunksFor(node.splats);
    // Writers disagree on what a geometric error is, so a tile is also refined if its splats lie visibly far
    // apart.
    if (!tile.facts)
        estimateSpacing(node, outlineAreaOf(node.extent));
    node.spacing = std::max(
        node.spacing, static_cast<float>(std::min(tile.geometricError / tiles3d::kErrorPerSpacing, 1e30)));
    node.error = tile.facts ? tile.facts->error : node.spacing;
    if (!tile.adds || !tile.hasChildren)
        return draft;

    Draft added = draft;
    added.node.splats = added.node.chunks = 0;
    added.node.isBlank = true;
    node.childCount = node.level = 0;
    return {.node = {.extent = node.extent}, .children = {std::move(draft), std::move(added)}};
}

std::vector<TilesetTree::Draft> TilesetTree::draftsOf(std::span<const Tile> tiles, const Job& job) const {
    if (tiles.size() <= kMostPageTiles) {
        std::vector<Draft> drafts(tiles.size());
        parallelTasks(tiles.size(), [&](std::size_t i) { drafts[i] = draftOf(tiles[i], job); });
        return drafts;
    }
    std::vector<IndexedPoint> points;
    std::vector<Extent> extents;
    for (const Tile& tile : tiles) {
        const Extent& extent = extents.emplace_back(tileset_.extentOf(tile));
        points.push_back({toArray(extent.centre()), static_cast<std::uint32_t>(points.size())});
    }
    const std::size_t share =
        std::max((tiles.size() + kMostPageTiles - 1) / kMostPageTiles, kMostPageTiles / 2);
    partitionIntoRuns(points, share);
    std::vector<Draft> groups;
    for (std::size_t i = 0; i < points.size(); ++i) {
        const std::uint32_t index = points[i].index;
        if (i % share == 0)
            groups.push_back({{.extent = extents[index], .childCount = 1}});
        groups.back().node.extent = joined(groups.back().node.extent, extents[index]);
        groups.back().entry.siblings.push_back(tiles[index]);
    }
    return groups;
}

std::shared_ptr<NodePage> TilesetTree::pageOf(std::vector<Draft> drafts, std::shared_ptr<NodePage> parent,
                                              const Job& job) {
    job.throwIfCancelled();
    if (*liveNodes_ > tiles3d::kMaxTiles)
        fail(ErrorKind::limit, "{}: a view needs more than the limit of {} tiles", referrer_->file().name,
             tiles3d::kMaxTiles);
    std::vector<Node> nodes;
    std::vector<Entry> entries;
    while (nodes.size() < drafts.size()) {
        Draft draft = std::move(drafts[nodes.size()]);
        Node& node = nodes.emplace_back(draft.node);
        node.content = nextId_++;
        if (node.childCount > 0) {
            node.childPage = nextId_++;
        } else {
            node.firstChild = static_cast<std::uint32_t>(drafts.size());
            node.childCount = static_cast<std::uint32_t>(draft.children.size());
        }
        entries.push_back(std::move(draft.entry));
        std::ranges::move(draft.children, std::back_inserter(drafts));
    }
    return std::make_shared<Page>(std::move(nodes), std::move(entries), std::move(parent), liveNodes_);
}

std::shared_ptr<NodePage> TilesetTree::pageBeneath(NodePage& page, std::uint32_t index, const Job& job) {
    const Entry& entry = Page::entryOf(page, index);
    std::vector<Tile> tiles = entry.tile ? tileset_.childrenOf(*entry.tile, opener(job)) : entry.siblings;
    // Links to other tilesets, and their empty roots, are skipped, as each would cost a view a round trip.
    while (tiles.size() == 1 && tiles[0].contents.empty() && tiles[0].hasChildren)
        tiles = tileset_.childrenOf(tiles[0], opener(job));
    const Node& above = page.nodes[index];
    Entry inherited{.replaced = entry.replaced, .replacedSplats = entry.replacedSplats};
    if (!above.isGroup())
        inherited = {.replaced =
                         entry.tile && !above.isBlank ? std::make_shared<const Tile>(*entry.tile) : nullptr,
                     .replacedSplats = above.splats};
    std::vector<Draft> drafts = draftsOf(tiles, job);
    for (Draft& draft : drafts) {
        draft.entry.replaced = inherited.replaced;
        draft.entry.replacedSplats = inherited.replacedSplats;
        Node& node = draft.node;
        node.hasSpares = node.splats > 0 && inherited.replaced;
        if (node.hasSpares && node.childCount == 0) {
            node.level = 0;
            draft.children.push_back({{.extent = {node.extent.low, node.extent.high, above.extent.reach},
                                       .splats = inherited.replacedSplats,
                                       .chunks = chunksFor(inherited.replacedSplats)},
                                      {.tile = *inherited.replaced, .isSpare = true}});
        }
    }
    return pageOf({{.node = {.extent = above.extent}, .children = std::move(drafts)}},
                  page.shared_from_this(), job);
}

std::vector<Delivery> TilesetTree::fetch(std::span<const Slice> slices, const Job& job) {
    return deliverEach(slices, job, [&](Delivery& delivery, std::size_t) {
        const Part& part = delivery.slice.part;
        if (part.kind == Part::Kind::nodePage) {
            delivery.link = pageBeneath(*part.page, part.index, job);
            return;
        }
        const Tile& tile = Page::entryOf(*part.page, part.index).tile.value();
        std::unique_ptr<SplatReader> reader = open(tile, job);
        if (Page::entryOf(*part.page, part.index).isSpare)
            reader = croppedTo(part.node().extent, std::move(reader));
        if (reader->header().maxCount > part.node().splats)
            fail(ErrorKind::corrupt,
                 "{}: its tile {:.200?} has more splats than it had, or than the tileset says",
                 referrer_->file().name, tile.contents.front());
        encode(*reader, delivery, job);
        const auto& noted = tile.facts;
        for (Delivery::Chunk& chunk : delivery.chunks)
            chunk.shape.filterScale =
                noted ? FilterScale{noted->filterScale[0], noted->filterScale[1], noted->filterScale[2]}
                      : filterScale_;
    });
}

std::vector<Surfel> TilesetTree::sample(const Job& job) {
    std::deque<std::pair<std::shared_ptr<NodePage>, std::uint32_t>> waiting{{root(), 0}};
    SplatSample sample(kMostSurfels);
    for (std::size_t reads = 0; !waiting.empty() && reads < 2 * kMostSampledPages; waiting.pop_front()) {
        const auto [page, index] = waiting.front();
        const Node& node = page->nodes[index];
        const bool isTooFew = node.splats * waiting.size() + sample.count() < kLeastSampledTileSplats &&
                              reads < kMostSampledPages;
        try {
            if (node.childPage != kNoPart && (node.isGroup() || isTooFew)) {
                ++reads;
                waiting.emplace_back(pageBeneath(*page, index, job), 0);
            } else if (node.splats > 0) {
                ++reads;
                forEachBatch(*open(Page::entryOf(*page, index).tile.value(), job), job.part(0, 0),
                             [&](Splats& batch) { sample.add(batch.items); });
            }
        } catch (const Error&) {
            job.throwIfCancelled();
        }
        for (std::uint32_t child = 0; child < node.childCount && node.childPage == kNoPart; ++child)
            waiting.emplace_back(page, node.firstChild + child);
    }
    return surfelsOf(sample, {});
}

} // namespace stipple::inline loading
