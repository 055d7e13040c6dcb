#include "core/math.hpp"
#include "formats/detect.hpp"
#include "load/cooked_pages.hpp"
#include "load/open_chunks.hpp"
#include "load/wide_record.hpp"
#include "promises.hpp"
#include "select/residency.hpp"

#include <numeric>

namespace stipple::fuzz {
namespace {

bool isLength(double value) {
    return std::isfinite(value) && value >= 0;
}

bool isBox(const glm::vec3& low, const glm::vec3& high) {
    return allFinite(toArray(low)) && allFinite(toArray(high)) && glm::all(glm::lessThanEqual(low, high));
}

void checkFacts(const AssetFacts& facts) {
    require(facts.shDegree <= facts.storedShDegree && facts.storedShDegree <= kMaxDrawnShDegree);
    require(allFinite(facts.origin) && allFinite(facts.gain));
    require(facts.bounds.empty() || isBox(toGlm(facts.bounds.min), toGlm(facts.bounds.max)));
}

void checkShape(const ChunkShape& shape) {
    require(isBox(shape.extent.low, shape.extent.high));
    require(isLength(shape.extent.reach) && isLength(shape.fineReach) &&
            shape.fineReach <= shape.extent.reach);
    // A shader computes the widths of these ranges, so they must be finite.
    for (const LevelRanges& ranges : shape.ranges)
        require(isBox({}, ranges.high - ranges.low) &&
                std::isfinite(ranges.logScaleMax - ranges.logScaleMin));
}

void checkSamples(std::span<const Surfel> samples) {
    for (const Surfel& sample : samples)
        require(allFinite(toArray(sample.position)) && isLength(sample.opacity) && isLength(sample.scales.z));
}

/// Fetches a slice by itself, and keeps the first failure for the end.
class Fetcher {
public:
    Fetcher(StreamSource& source, const Job& job) : source_(source), job_(job) { checkFacts(source.facts()); }

    std::optional<Delivery> fetch(const Slice& slice) {
        const Extent extent = source_.extentOf(slice.part);
        require(isBox(extent.low, extent.high) && isLength(extent.reach));
        source_.batchOf(slice.part, slice.firstStep);
        std::vector<Delivery> deliveries = source_.fetch({&slice, 1}, job_);
        require(deliveries.size() == 1 && deliveries[0].slice.part == slice.part);
        if (deliveries[0].failure) {
            failure_ = deliveries[0].failure;
            return std::nullopt;
        }
        hash_.addAll(deliveries[0].records);
        hash_.addAll(deliveries[0].sh);
        return std::move(deliveries[0]);
    }

    std::size_t finish() const {
        checkSamples(source_.sample(job_));
        if (failure_)
            throw Error(*failure_);
        return hash_.value();
    }

private:
    StreamSource& source_;
    const Job& job_;
    Hash hash_;
    std::optional<Error> failure_;
};

void checkContent(const Delivery& delivery, const TreeSource& tree) {
    const Part& part = delivery.slice.part;
    std::uint64_t splats = 0;
    std::uint64_t recordBytes = 0;
    for (const Delivery::Chunk& chunk : delivery.chunks) {
        recordBytes += chunk.splats * (tree.facts().recordBytes() + chunk.shape.motionBytes);
        checkShape(chunk.shape);
        splats += chunk.splats;
    }
    require(splats <= part.node().splats && delivery.chunks.size() <= part.node().chunks);
    require(delivery.records.size() == recordBytes && delivery.sh.size() == splats * tree.facts().shBytes());
    require(delivery.records.size() + delivery.sh.size() <= tree.bytesOf(part, 1));
}

} // namespace

std::size_t checkChunks(const std::string& source, const Job& job) {
    const OpenedChunks opened = openChunks(source, {.maxShDegree = 1}, job);
    if (opened.facts.count > kMostSplats)
        return 0;
    const std::unique_ptr<ChunkSource> chunks = opened.prepare(job);
    const AssetFacts& facts = chunks->facts();
    checkFacts(facts);
    require(facts.count <= opened.facts.count && facts.chunkCount <= opened.facts.chunkCount);

    Hash hash;
    std::uint64_t fine = 0;
    std::uint64_t all = 0;
    for (std::size_t chunk = 0; chunk < facts.chunkCount; ++chunk) {
        const LevelCounts counts = chunks->counts(chunk);
        require(counts[0] > 0);
        const std::uint64_t splats = std::reduce(counts.begin(), counts.end());
        std::vector<std::byte> records(splats * (facts.recordBytes() + facts.motionBytes));
        std::vector<std::byte> sh(counts[0] * facts.shBytes());
        checkShape(chunks->read(chunk, records, sh));
        fine += counts[0];
        all += splats;
        hash.addAll(records);
        hash.addAll(sh);
    }
    // The pool sets room aside by these counts.
    require(fine == facts.count && all == facts.count + facts.coarseCount);
    checkSamples(chunks->sample());
    return hash.value();
}

std::size_t checkPages(const std::string& source, const Job& job) {
    CookedPages pages(detectSource(source, job).file, kMaxShDegree, 0, job);
    Fetcher fetcher(pages, job);
    for (PartId chunk = 0; chunk < std::min<std::uint64_t>(pages.facts().chunkCount, 16); ++chunk) {
        const ChunkSteps steps = pages.stepsOf(chunk);
        require(steps.size() < PartState::kNotFailed && steps.after(steps.size()) == steps.counts());
        checkShape(pages.shape(chunk));
        for (int step = 0; step < steps.size(); ++step) {
            const std::size_t level = steps.levelOf(step);
            const std::uint64_t splats = steps.after(step + 1)[level] - steps.after(step)[level];
            const std::optional<Delivery> delivery = fetcher.fetch({{chunk}, step, step + 1});
            require(splats > 0);
            require(!delivery ||
                    (delivery->records.size() == splats * pages.facts().recordBytes() &&
                     delivery->sh.size() == (level == 0 ? splats * pages.facts().shBytes() : 0)));
        }
    }
    return fetcher.finish();
}

std::size_t checkTree(const std::string& source, const Job& job) {
    constexpr std::size_t kMostNodes = 64;
    const auto opened = AssetOpener(1 << 20).open(source, {}, job);
    const auto* const tree = std::get_if<std::shared_ptr<TreeSource>>(&opened);
    if (!tree)
        return 0;
    Fetcher fetcher(**tree, job);
    std::vector<std::pair<std::shared_ptr<NodePage>, std::uint32_t>> nodes{{(*tree)->root(), 0}};
    for (std::size_t next = 0; next < std::min(nodes.size(), kMostNodes); ++next) {
        auto [page, index] = nodes[next];
        require(index < page->nodes.size());
        const Node node = page->nodes[index];
        require(isLength(node.spacing) && isLength(node.error));
        if (node.splats > 0 && node.splats <= kMostSplats)
            if (const std::optional<Delivery> delivery = fetcher.fetch({contentOf(*page, index)}))
                checkContent(*delivery, **tree);
        if (node.childPage != kNoPart) {
            const auto delivery = fetcher.fetch({{node.childPage, page.get(), index, Part::Kind::nodePage}});
            page = delivery ? std::static_pointer_cast<NodePage>(delivery->link) : nullptr;
        }
        for (std::uint32_t child = 0; page && child < node.childCount; ++child)
            nodes.emplace_back(page, node.firstChild + child);
    }
    return fetcher.finish();
}

} // namespace stipple::fuzz
