#include "load/cooked_chunks.hpp"

#include "core/fail.hpp"
#include "formats/untoldgs/checks.hpp"
#include "formats/untoldgs/codec.hpp"
#include "load/wide_record.hpp"

#include <algorithm>

namespace stipple {
namespace {

using untoldgs::ChunkEntry;

bool isUsable(const untoldgs::Box& box) {
    const glm::vec3 size = toGlm(box.max) - toGlm(box.min);
    return allFinite(toArray(size)) && size.x >= 0 && size.y >= 0 && size.z >= 0;
}

Bounds boundsOf(const untoldgs::Box& box) {
    return {toArray(glm::dvec3(toGlm(box.min))), toArray(glm::dvec3(toGlm(box.max)))};
}

AssetFacts describe(const untoldgs::Header& header, int maxShDegree, const std::string& name) {
    const Vec3 gain = toArray(glm::dvec3(toGlm(header.captureWhiteBalance)) *
                              std::exp2(-static_cast<double>(header.captureExposureEv)));
    if (!allFinite(gain))
        fail(ErrorKind::corrupt, "{}: header: its exposure or white balance is not finite", name);
    if (!isUsable(header.assetBox))
        fail(ErrorKind::corrupt, "{}: header: its box is not finite and ordered", name);
    const int degree = std::min(header.storedShDegree(), maxShDegree);
    return {.count = header.splatCount,
            .coarseCount = header.coarse.recordCount,
            .chunkCount = header.chunkCount,
            .isOrdered = true,
            .coarseRatioLog2 = {header.coarse.ratioLog2[0], header.coarse.ratioLog2[1]},
            .encoding = Encoding::packed,
            .storedShDegree = degree > 0 ? header.storedShDegree() : 0,
            .shDegree = degree,
            .model = header.flags & untoldgs::kAntialiased ? SplatModel::antialiased : SplatModel::standard,
            .bounds = boundsOf(header.assetBox),
            .gain = gain,
            .meanSquaredExtent = header.meanSquaredSplatExtent};
}

float reachAt(float logScale) {
    constexpr float kLargestLogScale = 60;
    return std::exp(std::min(logScale, kLargestLogScale)) * visibleSigmas(1);
}

} // namespace

AssetFacts CookedChunks::factsOf(const ByteSource& bytes, int maxShDegree) {
    return describe(untoldgs::checkHeader(bytes.head(untoldgs::kHeaderBytes), bytes.name()), maxShDegree,
                    bytes.name());
}

CookedChunks::CookedChunks(const ByteSourcePtr& bytes, int maxShDegree)
    : file_(bytes), facts_(describe(file_.index().header, maxShDegree, bytes->name())) {
    std::uint64_t splats = 0;
    for (const ChunkEntry& entry : file_.index().levels[0]) {
        if (!isUsable(entry.box) || !std::isfinite(entry.logScaleMax - entry.logScaleMin))
            fail(ErrorKind::corrupt, "{}: chunk {}: its ranges are not finite and ordered", bytes->name(),
                 splatsBefore_.size());
        splatsBefore_.push_back(splats);
        splats += entry.splatCount;
    }
    samples_.resize((splats + facts_.sampleStride() - 1) / facts_.sampleStride());
}

LevelCounts CookedChunks::counts(std::size_t chunk) const {
    LevelCounts counts{};
    for (std::size_t level = 0; level < file_.index().levels.size(); ++level)
        counts[level] = file_.entry(level, chunk).splatCount;
    return counts;
}

ChunkShape CookedChunks::read(std::size_t chunk, std::span<std::byte> records, std::span<std::byte> sh) {
    const ChunkEntry& fine = file_.entry(0, chunk);
    ChunkShape shape{.extent = {toGlm(fine.box.min), toGlm(fine.box.max)},
                     .fineReach = reachAt(std::max(fine.logScaleMin, fine.logScaleMax)),
                     .hash = fine.crc};
    for (std::size_t level = 0; level < file_.index().levels.size(); ++level) {
        const ChunkEntry& entry = file_.entry(level, chunk);
        if (entry.splatCount == 0)
            break;
        const Bytes payload = file_.readChunk(level, chunk);
        const std::span stored = std::as_bytes(std::span(payload));
        std::ranges::copy(stored.first(entry.coreBytes), records.begin());
        records = records.subspan(entry.coreBytes);
        if (level == 0) {
            std::ranges::copy(stored.subspan(entry.coreBytes, sh.size()), sh.begin());
            takeSamples(chunk, payload);
        }
        const LevelRanges& ranges = shape.ranges[level] = {toGlm(entry.box.min), toGlm(entry.box.max),
                                                           entry.logScaleMin, entry.logScaleMax};
        shape.extent = {glm::min(shape.extent.low, ranges.low), glm::max(shape.extent.high, ranges.high),
                        std::max({shape.extent.reach, shape.fineReach, reachAt(entry.logScaleMax)})};
    }
    return shape;
}

void CookedChunks::takeSamples(std::size_t chunk, ByteView records) {
    const ChunkEntry& entry = file_.entry(0, chunk);
    const std::uint64_t stride = facts_.sampleStride();
    const std::uint64_t before = splatsBefore_[chunk];
    Splats decoded{.items = {Splat{}}};
    for (std::uint64_t i = (before + stride - 1) / stride; i * stride < before + entry.splatCount; ++i) {
        const std::uint64_t offset = (i * stride - before) * untoldgs::kRecordBytes;
        untoldgs::decodeRecords(entry, records.subspan(offset, untoldgs::kRecordBytes), {}, 0, decoded, 0);
        const Splat& splat = decoded.items[0];
        samples_[i] = {splat.position, splat.opacity, reachAt(std::ranges::max(splat.logScale))};
    }
}

} // namespace stipple
