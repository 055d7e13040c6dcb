#include "load/dot_stipple_tree.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/splat_streams.hpp"
#include "load/wide_record.hpp"

#include <numeric>

namespace stipple::inline loading {
namespace {

using dot_stipple::Movement;
using dot_stipple::NodeRecord;
using dot_stipple::Page;

/// A batch is decoded by one thread, so it is smaller than those of files that need no decoding.
constexpr std::uint64_t kBatchBytes = 512 << 10;

/// The first picture waits for the batch that has the root. So that one is this small, and each of the next
/// few ends four times as far into the content.
constexpr std::uint64_t kFirstBatchBytes = 8 << 10;

/// A sample of a clip goes down its trees until it has this many splats, or this many nodes.
constexpr std::uint64_t kLeastSampledSplats = 4096;
constexpr std::size_t kMostSampledNodes = 1024;

/// A node as the file has it.
struct Stored {
    const NodeRecord& record() const { return page->nodes[index]; }

    std::shared_ptr<const Page> page;
    std::uint32_t index;
};

/// A FilePage also keeps the stored record of each node.
struct FilePage final : NodePage {
    FilePage(std::vector<Node> all, std::vector<NodeRecord> stored, std::shared_ptr<NodePage> parent)
        : NodePage(std::move(all), parent), records(std::move(stored)),
          treeRecords(parent ? static_cast<FilePage&>(*parent).treeRecords : std::make_shared<Counter>()) {
        *treeRecords += records.size();
    }

    ~FilePage() override { *treeRecords -= records.size(); }

    const std::vector<NodeRecord> records;

    /// The counter holds the number of records in all of the tree's pages that are in memory.
    using Counter = std::atomic<std::uint64_t>;
    const std::shared_ptr<Counter> treeRecords;
};

const NodeRecord& recordOf(const Part& part) {
    return static_cast<const FilePage&>(*part.page).records[part.index];
}

const dot_stipple::Range& rangeOf(const Part& part) {
    return part.kind == Part::Kind::nodePage ? recordOf(part).childPage : recordOf(part).content;
}

/// With `joinsRoots`, the page starts with one more node, over the scene's root and the environment's.
std::shared_ptr<NodePage> pageOf(Page page, std::shared_ptr<NodePage> parent, bool joinsRoots = false) {
    std::vector<Node> nodes;
    if (joinsRoots)
        nodes.push_back(
            {.extent = joined(page.nodes[0].extent, page.nodes[1].extent), .firstChild = 1, .childCount = 2});
    for (std::size_t i = 0; i < page.nodes.size(); ++i) {
        const NodeRecord& record = page.nodes[i];
        const PartId id = page.offset + i * sizeof record;
        const bool hasPage = record.childPage.bytes > 0;
        nodes.push_back({.extent = record.extent,
                         .period = record.period,
                         .spacing = record.spacing,
                         .error = record.error,
                         .splats = record.splats,
                         .content = id,
                         .chunks = TreeSource::chunksFor(record.splats),
                         .firstChild = hasPage ? 0 : page.firstChildren[i] + joinsRoots,
                         .childCount = record.childCount,
                         .childPage = hasPage ? id + 1 : kNoPart,
                         .level = static_cast<std::uint8_t>(record.level),
                         .motionBytes = static_cast<std::uint8_t>(
                             record.movement == Movement::none
                                 ? 0
                                 : MotionRecord::bytesFor(record.movement == Movement::curved))});
    }
    page.nodes.insert(page.nodes.begin(), joinsRoots ? 1 : 0, {});
    return std::make_shared<FilePage>(std::move(nodes), std::move(page.nodes), std::move(parent));
}

} // namespace

DotStippleTree::DotStippleTree(const ResourcePtr& opened, const ReadOptions& options, const Job& job)
    : bytes_(opened, job), file_(*bytes_.bytes(job)) {
    const dot_stipple::Manifest& manifest = file_.manifest();
    Page page = file_.decodePage(nullptr, file_.read(*bytes_.bytes(job), manifest.rootPage));
    const bool hasEnvironment = options.environment && manifest.environmentSplats > 0;
    const int degree = std::min({manifest.shDegree, options.maxShDegree, kMaxDrawnShDegree});
    const Extent& box = page.nodes[0].extent;
    facts_ = {.count = manifest.levels[0] + (hasEnvironment ? manifest.environmentSplats : 0),
              .isOrdered = true,
              .isCooked = true,
              .storedShDegree = degree,
              .shDegree = degree,
              .model = manifest.capture.model,
              .filterVariance = manifest.capture.filterVariance,
              .up = manifest.capture.up,
              .view = manifest.capture.view,
              .origin = manifest.capture.origin,
              .bounds = {toArray(glm::dvec3(box.low)), toArray(glm::dvec3(box.high))},
              .gain = manifest.capture.labels.gain(),
              .clip = manifest.capture.clip,
              .georeference = manifest.capture.georeference};
    for (const NodeRecord& node : page.nodes)
        if (node.splats > 0)
            firstContent_ = std::min(firstContent_, node.content.offset);
    fingerprint_ = file_.header().crc;
    setRoot(pageOf(std::move(page), nullptr, hasEnvironment));
}

std::uint64_t DotStippleTree::batchOf(const Part& part, int /*step*/) const {
    const std::uint64_t offset = rangeOf(part).offset;
    std::uint64_t batch = 0;
    // Pages of nodes lie before the content, so for them the unsigned difference wraps and no small batch
    // matches.
    for (std::uint64_t end = kFirstBatchBytes; end <= kBatchBytes; end *= 4, ++batch)
        if (offset - firstContent_ < end)
            return batch;
    return batch + offset / kBatchBytes;
}

std::vector<Delivery> DotStippleTree::fetch(std::span<const Slice> slices, const Job& job) {
    // Nodes that name the same bytes could make a small file take any amount of memory. A page may be held
    // twice for a moment, by a view that is behind.
    std::uint64_t bytes = *static_cast<FilePage&>(*root()).treeRecords * sizeof(NodeRecord) / 2;
    for (const Slice& slice : slices)
        bytes += rangeOf(slice.part).bytes;
    if (bytes > file_.header().fileBytes)
        fail(ErrorKind::corrupt, "{}: its nodes overlap", file_.name());

    std::vector<Bytes> stored;
    std::vector<RangeToRead> ranges;
    for (const Slice& slice : slices)
        ranges.push_back(
            {file_.offsetOf(rangeOf(slice.part)), stored.emplace_back(rangeOf(slice.part).bytes)});
    bytes_.read(ranges, job);
    return deliverEach(slices, job, [&](Delivery& delivery, std::size_t i) {
        const Part& part = delivery.slice.part;
        const NodeRecord& record = recordOf(part);
        if (part.kind == Part::Kind::nodePage) {
            delivery.link = pageOf(file_.decodePage(&record, stored[i]), part.page->shared_from_this());
            return;
        }
        encode(*readerOver(file_.decodeContent(record, stored[i], facts_.shDegree)), delivery, job);
        for (Delivery::Chunk& chunk : delivery.chunks)
            chunk.shape.filterScale = {record.filterScale[0], record.filterScale[1], record.filterScale[2]};
    });
}

bool DotStippleTree::reopen(const Job& job) {
    return bytes_.reopen(
        [&](const ByteSourcePtr& other) { return dot_stipple::File(*other).header() == file_.header(); },
        job);
}

std::vector<Surfel> DotStippleTree::sample(const Job& job) {
    const ByteSourcePtr bytes = bytes_.bytes(job);
    const auto rootPage = std::make_shared<const Page>(
        file_.decodePage(nullptr, file_.read(*bytes, file_.manifest().rootPage)));
    std::vector<Stored> nodes{{rootPage, 0}};
    const auto splatsIn = [&] {
        return std::transform_reduce(nodes.begin(), nodes.end(), std::uint64_t{0}, std::plus(),
                                     [](const Stored& node) { return node.record().splats; });
    };
    // The first fork's children are siblings, and so lie side by side in the file. A clip is sampled at a few
    // moments.
    const Period whole = nodes[0].record().period;
    const auto isSampled = [&](const Period& period) {
        return std::ranges::any_of(std::array{1U, 3U, 5U}, [&](Tick sixths) {
            return period.contains(whole.start + whole.length() / 6 * sixths);
        });
    };
    for (bool goesOn = true; goesOn && nodes.size() < kMostSampledNodes;) {
        const bool isTooFew = nodes.size() == 1 || (facts_.clip && splatsIn() < kLeastSampledSplats);
        goesOn = false;
        for (const Stored& node : std::exchange(nodes, {})) {
            const NodeRecord& parent = node.record();
            if (parent.childCount == 0 || (parent.splats > 0 && !isTooFew)) {
                nodes.push_back(node);
                continue;
            }
            goesOn = true;
            const auto page = parent.childPage.bytes == 0
                                  ? node.page
                                  : std::make_shared<const Page>(
                                        file_.decodePage(&parent, file_.read(*bytes, parent.childPage)));
            for (std::uint32_t child = 0; child < parent.childCount; ++child)
                if (const Stored below{page, node.page->firstChildren[node.index] + child};
                    isSampled(below.record().period))
                    nodes.push_back(below);
        }
    }
    std::erase_if(nodes, [](const Stored& node) { return node.record().splats == 0; });
    const std::uint64_t splats = splatsIn();
    const double thinning =
        facts_.clip
            ? 1
            : std::max(static_cast<double>(file_.manifest().levels[0]) / static_cast<double>(splats), 1.0);
    const std::size_t stride = splats / kMostSurfels + 1;
    std::vector<Surfel> samples;
    for (const Stored& node : nodes) {
        const Splats content =
            file_.decodeContent(node.record(), file_.read(*bytes, node.record().content), 0);
        for (std::size_t i = 0; i < content.size(); i += stride)
            samples.push_back(surfelOf(content.items[i], thinning));
    }
    return samples;
}

} // namespace stipple::inline loading
