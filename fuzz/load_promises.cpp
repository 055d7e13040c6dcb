#include "core/math.hpp"
#include "formats/detect.hpp"
#include "load/cooked_pages.hpp"
#include "load/open_chunks.hpp"
#include "load/sog_leaves.hpp"
#include "load/wide_record.hpp"
#include "promises.hpp"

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
    // A shader takes the differences.
    for (const LevelRanges& ranges : shape.ranges)
        require(isBox({}, ranges.high - ranges.low) &&
                std::isfinite(ranges.logScaleMax - ranges.logScaleMin));
}

void checkSamples(std::span<const SampledSplat> samples) {
    for (const SampledSplat& sample : samples)
        require(allFinite(sample.position) && isLength(sample.opacity) && isLength(sample.reach));
}

/// Fetches each step of each part by itself. `check` sees those that arrive.
std::size_t checkStream(StreamSource& stream, const Job& job,
                        const std::function<void(const Delivery&)>& check) {
    checkFacts(stream.facts());
    const Catalogue& catalogue = stream.catalogue();
    Hash hash;
    std::optional<Error> failure;
    for (std::uint32_t part = 0; part < std::min(catalogue.size(), 16U); ++part) {
        require(allFinite(toArray(catalogue.sphere(part).centre)) && isLength(catalogue.sphere(part).radius));
        require(catalogue.stepBytes(part).size() <= std::numeric_limits<Steps>::digits);
        for (int step = 0; step < std::ssize(catalogue.stepBytes(part)); ++step) {
            const Slice slice{part, stepBit(step)};
            if (catalogue.bytesOf(slice) > kMostSplats * sizeof(WideRecord) && !catalogue.isCumulative())
                continue;
            stream.tripOf(part, step);
            const std::vector<Delivery> deliveries = stream.fetch({&slice, 1}, job);
            require(deliveries.size() == 1 && deliveries[0].slice.part == part);
            if (deliveries[0].failure) {
                failure = deliveries[0].failure;
                continue;
            }
            check(deliveries[0]);
            hash.addAll(deliveries[0].records);
            hash.addAll(deliveries[0].sh);
        }
    }
    checkSamples(stream.sample(job));
    if (failure)
        throw Error(*failure);
    return hash.value();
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
        std::vector<std::byte> records(splats * facts.recordBytes());
        std::vector<std::byte> sh(counts[0] * facts.shBytes());
        checkShape(chunks->read(chunk, records, sh));
        fine += counts[0];
        all += splats;
        hash.addAll(records);
        hash.addAll(sh);
    }
    // The pool sets room aside by these.
    require(fine == facts.count && all == facts.count + facts.coarseCount);
    checkSamples(chunks->sample());
    return hash.value();
}

std::size_t checkPages(const std::string& source, const Job& job) {
    CookedPages pages(detectSource(source, job).file, kMaxShDegree, 0, job);
    return checkStream(pages, job, [&](const Delivery& delivery) {
        const ChunkSteps steps = pages.stepsOf(delivery.slice.part);
        const int step = finestOf(delivery.slice.steps);
        const std::size_t level = steps.levelOf(step);
        const std::uint64_t splats = steps.after(step + 1)[level] - steps.after(step)[level];
        require(splats > 0 && steps.after(steps.size()) == steps.counts());
        require(delivery.records.size() == splats * pages.facts().recordBytes());
        require(delivery.sh.size() == (level == 0 ? splats * pages.facts().shBytes() : 0));
        checkShape(pages.shape(delivery.slice.part));
    });
}

std::size_t checkLeaves(const std::string& source, const Job& job) {
    const DetectedSource detected = detectSource(source, job);
    if (detected.format != Format::streamedSog)
        return 0;
    SogLeaves leaves(detected, {}, std::make_shared<SogCache>(1 << 20), job);
    return checkStream(leaves, job, [&](const Delivery& delivery) {
        const LeafTree::Step& step = leaves.tree().steps(delivery.slice.part)[finestOf(delivery.slice.steps)];
        const std::uint64_t splats = delivery.records.size() / sizeof(WideRecord);
        require(splats <= step.splats && delivery.sh.size() == splats * leaves.facts().shBytes());
        require(delivery.records.size() + delivery.sh.size() <= leaves.catalogue().bytesOf(delivery.slice));
        require(delivery.shapes.size() <= step.chunks.count);
        require(std::uint64_t{step.chunks.first} + step.chunks.count <= leaves.facts().chunkCount);
        std::ranges::for_each(delivery.shapes, checkShape);
    });
}

} // namespace stipple::fuzz
