#include "formats/dot_stipple/writer.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "io/crc32.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline formats::dot_stipple {
namespace {

/// A node's descendants get a page of their own once they are this many. With four children to a node, a page
/// then holds four levels in about 35 KB.
constexpr std::size_t kLeastPageNodes = 128;

/// A clip's index of time stays in the root page up to this many nodes, so that a seek needs no page.
constexpr std::size_t kMostIndexNodes = 4096;

/// Places list the nodes in the order of depth, so siblings are neighbours.
struct Place {
    const StoredTree* tree;
    NodeRecord record;
    std::size_t firstChild = 0;

    /// The count leaves out descendants that are in a page further down.
    std::size_t descendants = 0;

    bool hasPage = false;

    /// A node is indexed if its parent has no splats.
    bool isIndexed = false;
};

std::vector<Place> placesOf(std::span<const StoredTree> trees) {
    std::vector<Place> places;
    for (const StoredTree& tree : trees)
        places.push_back({&tree, tree.record});
    for (std::size_t next = 0; next < places.size(); ++next) {
        const StoredTree& parent = *places[next].tree;
        places[next].firstChild = places.size();
        places[next].record.childCount = static_cast<std::uint32_t>(parent.children.size());
        places[next].record.childPage = {};
        for (const StoredTree& child : parent.children)
            places.push_back(
                {.tree = &child, .record = child.record, .isIndexed = parent.record.splats == 0});
    }
    const bool pagesIndex =
        std::cmp_greater(std::ranges::count_if(places, &Place::isIndexed), kMostIndexNodes);
    for (std::size_t next = places.size(); next-- > 0;) {
        Place& place = places[next];
        for (const Place& child : std::span(places).subspan(place.firstChild, place.record.childCount))
            place.descendants += 1 + (child.hasPage ? 0 : child.descendants);
        // The index ends at the first nodes with splats, or it would hold the detail of every moment.
        const std::size_t least = place.record.splats > 0 && place.isIndexed ? 1 : kLeastPageNodes;
        place.hasPage = place.descendants >= least && (place.record.splats > 0 || pagesIndex);
    }
    return places;
}

/// Returns the page that starts with `count` nodes from `first` on.
std::vector<NodeRecord> pageOf(std::span<const Place> places, std::size_t first, std::size_t count) {
    std::vector<const Place*> members;
    for (const Place& place : places.subspan(first, count))
        members.push_back(&place);
    std::vector<NodeRecord> records;
    while (records.size() < members.size()) {
        const Place& parent = *members[records.size()];
        records.push_back(parent.record);
        for (const Place& child :
             places.subspan(parent.firstChild, parent.hasPage ? 0 : parent.record.childCount))
            members.push_back(&child);
    }
    return records;
}

} // namespace

void write(std::span<const StoredTree> trees, int shDegree, const Capture& capture,
           const ReadContent& readContent, TempFile& file, const Job& job) {
    if (trees[0].record.level > kMaxLevel)
        fail(ErrorKind::limit, "{}: its tree would exceed maximum {} levels", file.name(), kMaxLevel + 1);
    std::vector<Place> places = placesOf(trees);
    const auto rootBytes =
        static_cast<std::uint32_t>(pageOf(places, 0, trees.size()).size() * sizeof(NodeRecord));
    std::uint64_t bodyBytes = rootBytes;
    for (Place& place : places) {
        if (place.descendants > kMaxPageNodes)
            fail(ErrorKind::limit, "{}: a page would exceed maximum {} nodes", file.name(), kMaxPageNodes);
        if (place.hasPage)
            place.record.childPage = {bodyBytes,
                                      static_cast<std::uint32_t>(place.descendants * sizeof(NodeRecord))};
        bodyBytes += place.record.childPage.bytes;
    }
    for (Place& place : places)
        place.record.content.offset = std::exchange(bodyBytes, bodyBytes + place.record.content.bytes);

    // A page holds the checksums of those beneath it, so the deepest come first.
    const auto bytesOfPage = [&](const Place& parent) {
        return pageOf(places, parent.firstChild, parent.record.childCount);
    };
    for (std::size_t next = places.size(); next-- > 0;)
        if (places[next].hasPage)
            places[next].record.childPage.crc = crc32Of(asBytes(bytesOfPage(places[next])));
    const std::vector<NodeRecord> rootPage = pageOf(places, 0, trees.size());

    Manifest manifest{.shDegree = shDegree,
                      .environmentSplats = trees.size() > 1 ? splatsAt(trees[1], 0) : 0,
                      .capture = capture,
                      .rootPage = {0, rootBytes, crc32Of(asBytes(rootPage))}};
    for (std::size_t level = 0; level <= topLevelOf(trees[0]); ++level)
        manifest.levels.push_back(splatsAt(trees[0], level));
    const std::string text = manifestText(manifest);
    if (text.size() > kMaxManifestBytes)
        fail(ErrorKind::limit, "{}: its comments exceed maximum {} MiB", file.name(),
             kMaxManifestBytes >> 20);
    checkReadable(text, file.name());
    if (!std::ranges::all_of(places, [&](const Place& place) { return isInRange(place.record, capture); }))
        fail(ErrorKind::limit, "{}: the splats have a size or a place that a .stipple cannot hold",
             file.name());
    const std::uint64_t body = sizeof(Header) + text.size();
    file.write(0, headOf(text, bodyBytes));
    file.write(body, asBytes(rootPage));

    std::atomic<std::size_t> done = 0;
    parallelBlocks(places.size(), 64, [&](std::size_t begin, std::size_t end) {
        Bytes content;
        for (const Place& place : std::span(places).subspan(begin, end - begin)) {
            if (place.hasPage)
                file.write(body + place.record.childPage.offset, asBytes(bytesOfPage(place)));
            content.resize(content.size() + place.record.content.bytes);
            const std::span own = std::span(content).last(place.record.content.bytes);
            if (!own.empty())
                readContent(*place.tree, own);
        }
        file.write(body + places[begin].record.content.offset, content);
        job.progress(static_cast<double>(done += end - begin) / static_cast<double>(places.size()));
    });
}

} // namespace stipple::inline formats::dot_stipple
