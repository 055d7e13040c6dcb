#include "load/cooked_index.hpp"

#include "core/fail.hpp"
#include "formats/capture.hpp"
#include "formats/untoldgs/checks.hpp"
#include "formats/untoldgs/codec.hpp"
#include "load/wide_record.hpp"

#include <algorithm>

namespace stipple::inline loading {
namespace {

using untoldgs::ChunkEntry;

constexpr std::uint64_t kMostSampledBytes = 2 << 20;

/// Distances to the box and within it are squared in floats, and must not overflow.
bool isUsable(const untoldgs::Box& box) {
    const glm::vec3 size = toGlm(box.max) - toGlm(box.min);
    return std::isfinite(glm::length(glm::abs(toGlm(box.min)) + glm::abs(toGlm(box.max)))) && size.x >= 0 &&
           size.y >= 0 && size.z >= 0;
}

float reachAt(float logScale) {
    constexpr float kLargestLogScale = 60;
    return std::exp(std::min(logScale, kLargestLogScale)) * visibleSigmas(1);
}

/// Chunks hold about as many splats each, so their places are a fair sample.
std::vector<Surfel> sampleBoxes(std::span<const ChunkEntry> chunks) {
    std::vector<Surfel> samples;
    for (std::uint64_t i = 0; i < kMostSurfels; ++i) {
        const ChunkEntry& entry = chunks[i * chunks.size() / kMostSurfels];
        // The plastic number's low-discrepancy sequence fills a box evenly.
        const glm::vec3 within =
            glm::fract(static_cast<double>(i) * glm::dvec3(0.8191725, 0.6710436, 0.5497005));
        const float logScale = std::lerp(entry.logScaleMin, entry.logScaleMax, 0.7F);
        samples.push_back(surfelOf({toArray(glm::mix(toGlm(entry.box.min), toGlm(entry.box.max), within)),
                                    {logScale, logScale, logScale}}));
    }
    return samples;
}

std::vector<Surfel> sampleLevel(std::span<const ChunkEntry> entries, int ratioLog2, std::uint64_t firstByte,
                                ByteView payloads) {
    std::uint64_t splats = 0;
    for (const ChunkEntry& entry : entries)
        splats += entry.splatCount;
    const std::uint64_t stride = splats / kMostSurfels + 1;
    std::vector<Surfel> samples;
    Splats decoded{.items = {Splat{}}};
    std::uint64_t rank = 0;
    for (const ChunkEntry& entry : entries) {
        for (; rank < entry.splatCount; rank += stride) {
            const std::uint64_t offset = entry.payloadOffset - firstByte + rank * untoldgs::kRecordBytes;
            untoldgs::decodeRecords(entry, payloads.subspan(offset, untoldgs::kRecordBytes), {}, 0, decoded,
                                    0);
            samples.push_back(surfelOf(decoded.items[0], std::exp2(ratioLog2)));
        }
        rank -= entry.splatCount;
    }
    return samples;
}

void checkChunkRanges(const untoldgs::Index& index, const std::string& name) {
    for (const std::vector<ChunkEntry>& level : index.levels)
        for (const ChunkEntry& entry : level)
            if (entry.splatCount > 0 &&
                !(isUsable(entry.box) && std::isfinite(entry.logScaleMax - entry.logScaleMin)))
                fail(ErrorKind::corrupt, "{}: chunk {}: its ranges are not finite and ordered, or too large",
                     name, &entry - level.data());
}

} // namespace

AssetFacts cookedFacts(const ByteSource& bytes, int maxShDegree) {
    const untoldgs::Header header = untoldgs::checkHeader(bytes.head(untoldgs::kHeaderBytes), bytes.name());
    const Vec3 gain = CaptureLabels{false, header.captureExposureEv, header.captureWhiteBalance}.gain();
    if (!allFinite(gain))
        fail(ErrorKind::corrupt, "{}: header: its exposure or white balance is not finite", bytes.name());
    if (!isUsable(header.assetBox))
        fail(ErrorKind::corrupt, "{}: header: its box is not finite and ordered, or too large", bytes.name());
    const int degree = std::min(header.storedShDegree(), maxShDegree);
    return {.count = header.splatCount,
            .coarseCount = header.coarse.recordCount,
            .chunkCount = header.chunkCount,
            .isOrdered = true,
            .isCooked = true,
            .coarseRatioLog2 = {header.coarse.ratioLog2[0], header.coarse.ratioLog2[1]},
            .encoding = Encoding::packed,
            .storedShDegree = degree > 0 ? header.storedShDegree() : 0,
            .shDegree = degree,
            .model = header.flags & untoldgs::kAntialiased ? SplatModel::antialiased : SplatModel::standard,
            .up = header.up(),
            .bounds = {toArray(glm::dvec3(toGlm(header.assetBox.min))),
                       toArray(glm::dvec3(toGlm(header.assetBox.max)))},
            .gain = gain,
            .meanSquaredExtent = header.meanSquaredSplatExtent};
}

LevelCounts countsOf(const untoldgs::Index& index, std::size_t chunk) {
    LevelCounts counts{};
    for (std::size_t level = 0; level < index.levels.size(); ++level)
        counts[level] = index.levels[level][chunk].splatCount;
    return counts;
}

CookedShapes::CookedShapes(const untoldgs::Index& index, std::uint64_t finestCount, const std::string& name)
    : index_(index) {
    checkChunkRanges(index, name);
    const auto count = static_cast<double>(index.header.splatCount);
    thinning_ = std::max(static_cast<double>(finestCount) / std::max(count, 1.0), 1.0);
    trainingPixels_ = TrainingPixels({}, thinning_ * count, index.header.chunkCount,
                                     [&](std::size_t chunk) { return regionOf(chunk); });
}

Region CookedShapes::regionOf(std::size_t chunk) const {
    const ChunkEntry& fine = index_.levels[0][chunk];
    return {{toGlm(fine.box.min), toGlm(fine.box.max), reachAt(std::max(fine.logScaleMin, fine.logScaleMax))},
            thinning_ * fine.splatCount};
}

ChunkShape CookedShapes::of(std::size_t chunk) const {
    const Region fine = regionOf(chunk);
    ChunkShape shape{.extent = {fine.extent.low, fine.extent.high},
                     .fineReach = fine.extent.reach,
                     .filterScale = trainingPixels_.of(fine),
                     .hash = index_.levels[0][chunk].crc};
    for (std::size_t level = 0; level < index_.levels.size(); ++level) {
        const ChunkEntry& entry = index_.levels[level][chunk];
        if (entry.splatCount == 0)
            break;
        const LevelRanges& ranges = shape.ranges[level] = {toGlm(entry.box.min), toGlm(entry.box.max),
                                                           entry.logScaleMin, entry.logScaleMax};
        shape.extent = {glm::min(shape.extent.low, ranges.low), glm::max(shape.extent.high, ranges.high),
                        std::max({shape.extent.reach, shape.fineReach, reachAt(entry.logScaleMax)})};
    }
    return shape;
}

std::vector<Surfel> sampleCooked(const untoldgs::Index& index, const ByteSource& bytes) {
    for (std::size_t level = 0; level < index.levels.size(); ++level) {
        std::uint64_t begin = UINT64_MAX;
        std::uint64_t end = 0;
        for (const ChunkEntry& entry : index.levels[level]) {
            begin = entry.splatCount > 0 ? std::min(begin, entry.payloadOffset) : begin;
            end = entry.splatCount > 0 ? std::max(end, entry.payloadOffset + entry.coreBytes) : end;
        }
        if (begin < end && end - begin <= kMostSampledBytes)
            return sampleLevel(index.levels[level], level == 0 ? 0 : index.header.coarse.ratioLog2[level - 1],
                               begin, bytes.read(begin, end - begin));
    }
    return sampleBoxes(index.levels[0]);
}

} // namespace stipple::inline loading
