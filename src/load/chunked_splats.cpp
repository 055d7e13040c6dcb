#include "load/chunked_splats.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/radix_sort.hpp"

#include <glm/gtc/packing.hpp>

#include <algorithm>
#include <cstring>

namespace stipple::inline loading {

AssetFacts ChunkedSplats::factsOf(const StreamHeader& header) {
    const int degree = std::min(header.shDegree, kMaxDrawnShDegree);
    const std::uint64_t count = std::min<std::uint64_t>(header.maxCount, std::uint64_t{1} << 48);
    return {.count = count,
            .chunkCount = chunksFor(count),
            .encoding = Encoding::wide,
            .storedShDegree = degree,
            .shDegree = degree,
            .model = header.capture.model,
            .filterVariance = header.capture.filterVariance,
            .up = header.capture.up,
            .view = header.capture.view,
            .origin = header.capture.origin,
            .gain = header.capture.labels.gain(),
            .clip = header.capture.clip,
            .motionBytes =
                header.capture.clip ? MotionRecord::bytesFor(header.capture.motionTerms.curves) : 0,
            .georeference = header.capture.georeference};
}

std::uint64_t ChunkedSplats::bytesFor(const AssetFacts& facts) {
    return facts.count *
           (facts.recordBytes() + facts.shBytes() + sizeof(IndexedPoint) + (facts.clip ? sizeof(Moving) : 0));
}

ChunkedSplats::ChunkedSplats(SplatReader& reader, const Job& job, std::uint64_t finestCount, Of what)
    : facts_(factsOf(reader.header())) {
    const StreamHeader& header = reader.header();
    if (header.maxCount > UINT32_MAX)
        fail(ErrorKind::limit, "{} splats exceeds maximum {} of one asset", header.maxCount, UINT32_MAX);
    records_.reserve(header.maxCount);
    sh_.reserve(header.maxCount * wideShWords(facts_.shDegree));
    order_.reserve(header.maxCount);
    moving_.reserve(facts_.clip ? header.maxCount : 0);

    const Job reading = job.part(0, 0.7, "read");
    for (Splats batch; reader.read(batch);) {
        append(batch);
        if (what == Of::source)
            sample_.add(batch.items);
        reading.progress(static_cast<double>(order_.size()) / static_cast<double>(header.maxCount));
    }
    facts_.count = order_.size();
    facts_.chunkCount = chunksFor(facts_.count);

    const Job cutting = job.part(0.7, 1, "chunk");
    cutting.progress(0);
    partitionIntoRuns(order_, kChunkSplats);
    if (what == Of::node)
        orderChunks();
    for (const IndexedPoint& point : order_)
        facts_.bounds.include(Vec3{point.position[0], point.position[1], point.position[2]});
    double meanShare = moving_.empty() ? 1 : 0;
    for (const Moving& each : moving_) {
        facts_.bounds.include(toArray(glm::dvec3(each.path.low)));
        facts_.bounds.include(toArray(glm::dvec3(each.path.high)));
        meanShare += each.share / static_cast<double>(moving_.size());
    }
    // A coarse level that is read by itself stands for the finest.
    finestCount_ = std::max({finestCount, facts_.count, header.levels.size() > 1 ? header.levels[0] : 0});
    trainingPixels_ = TrainingPixels(header.capture, meanShare * static_cast<double>(finestCount_),
                                     facts_.chunkCount, [&](std::size_t chunk) { return regionOf(chunk); });
    cutting.progress(1);
}

void ChunkedSplats::append(const Splats& batch) {
    const std::size_t first = records_.size();
    const std::size_t words = wideShWords(facts_.shDegree);
    records_.resize(first + batch.size());
    sh_.resize(records_.size() * words);
    order_.resize(records_.size());
    moving_.resize(facts_.clip ? records_.size() : 0);
    const Period whole = periodOf(facts_.clip.value_or(Clip{}));
    parallelBlocks(batch.size(), 2048, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            records_[first + i] = encodeWide(batch.items[i]);
            encodeWideSh(batch.shOf(i).first(3 * shCoefficientCount(facts_.shDegree)),
                         std::span(sh_).subspan((first + i) * words, words));
            order_[first + i] = {batch.items[i].position, static_cast<std::uint32_t>(first + i)};
            if (moving_.empty())
                continue;
            const Period life = lifeOf(batch.items[i], batch.motions[i], whole);
            moving_[first + i] = {encodeMotion(batch.items[i], batch.motions[i]),
                                  pathOf(batch.items[i], batch.motions[i], life),
                                  static_cast<float>(life.length()) / static_cast<float>(whole.length())};
        }
    });
}

/// Puts the splats that cover most first. A node's chunks are cut only a little and only for a moment, so
/// they do without the cook's slower order.
void ChunkedSplats::orderChunks() {
    std::vector<std::uint64_t> keys;
    std::vector<std::uint64_t> spare;
    for (std::size_t chunk = 0; chunk < facts_.chunkCount; ++chunk) {
        const std::vector<IndexedPoint> members(membersOf(chunk).begin(), membersOf(chunk).end());
        keys.clear();
        for (const IndexedPoint& member : members) {
            // The scale codes and the bits of a half float are both logarithms with 1,024 codes to an octave.
            const auto& [position, rotation, scale, rgba] = records_[member.index];
            const std::uint32_t cover = scale[0] + scale[1] + scale[2] - std::ranges::min(scale) + rgba[3];
            keys.push_back(keyed(0xFFFF - cover / 4, keys.size()));
        }
        sortByKey(keys, spare, 16);
        for (std::size_t rank = 0; rank < keys.size(); ++rank)
            order_[chunk * kChunkSplats + rank] = members[valueOf(keys[rank])];
    }
    facts_.isOrdered = true;
}

LevelCounts ChunkedSplats::counts(std::size_t chunk) const {
    return {static_cast<std::uint32_t>(
        std::min<std::size_t>(kChunkSplats, order_.size() - chunk * kChunkSplats))};
}

std::span<const IndexedPoint> ChunkedSplats::membersOf(std::size_t chunk) const {
    return std::span(order_).subspan(chunk * kChunkSplats, counts(chunk)[0]);
}

Region ChunkedSplats::regionOf(std::size_t chunk) const {
    const std::span members = membersOf(chunk);
    Extent extent{toGlm(members.front().position), toGlm(members.front().position)};
    for (const IndexedPoint& member : members)
        extent = {glm::min(extent.low, toGlm(member.position)), glm::max(extent.high, toGlm(member.position)),
                  std::max(extent.reach, reachOf(records_[member.index]))};
    // In a clip, only the splats count that are present at a typical moment.
    double splats = moving_.empty() ? static_cast<double>(members.size()) : 0;
    for (const IndexedPoint& member : members.first(moving_.empty() ? 0 : members.size()))
        splats += moving_[member.index].share;
    return {extent,
            std::max(splats, 1.0) * static_cast<double>(finestCount_) / static_cast<double>(facts_.count)};
}

ChunkShape ChunkedSplats::read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) {
    const std::span members = membersOf(chunk);
    const std::size_t words = wideShWords(facts_.shDegree);
    for (std::size_t i = 0; i < members.size(); ++i) {
        const WideRecord& record = records_[members[i].index];
        std::memcpy(&records[i * sizeof record], &record, sizeof record);
        std::ranges::copy(std::as_bytes(std::span(sh_).subspan(members[i].index * words, words)),
                          sh.subspan(i * words * sizeof(std::uint32_t)).begin());
    }
    const Region region = regionOf(chunk);
    Extent extent = region.extent;
    const std::span motions = records.subspan(members.size() * sizeof(WideRecord));
    for (std::size_t i = 0; i < members.size() && !moving_.empty(); ++i) {
        const Moving& moving = moving_[members[i].index];
        std::memcpy(&motions[i * facts_.motionBytes], &moving.record, facts_.motionBytes);
        extent = joined(extent, moving.path);
    }
    return {.extent = extent,
            .fineReach = region.extent.reach,
            .filterScale = trainingPixels_.of(region),
            .motionOffset = static_cast<std::uint32_t>(moving_.empty() ? 0 : motions.data() - records.data()),
            .motionBytes = facts_.motionBytes,
            .hash = hashOf(records) ^ hashOf(sh)};
}

FilterScale ChunkedSplats::typicalFilterScale(const Capture& capture, std::uint64_t splats) const {
    return TrainingPixels(capture, static_cast<double>(splats), facts_.chunkCount,
                          [&](std::size_t chunk) { return regionOf(chunk); })
        .typicalScale();
}

std::vector<Surfel> ChunkedSplats::sample() const {
    return surfelsOf(sample_, {});
}

} // namespace stipple::inline loading
