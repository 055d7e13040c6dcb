#include "render/gpu_asset.hpp"

#include "load/wide_record.hpp"
#include "render/shader_address.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline render {

std::uint32_t GpuAsset::format() const {
    return facts_.shDegree | facts_.storedShDegree << shader::kStoredDegreeShift |
           (facts_.encoding == Encoding::packed ? shader::kPacked : 0);
}

std::uint64_t levelsOf(const AssetFacts& facts) {
    return 1 + std::ranges::count_if(facts.coarseRatioLog2, [](int ratio) { return ratio > 0; });
}

std::uint64_t tableBytes(const AssetFacts& facts) {
    return levelsOffset(facts, facts.chunkCount);
}

std::uint64_t levelsOffset(const AssetFacts& facts, std::uint64_t chunk) {
    return facts.chunkCount * sizeof(shader::Chunk) + chunk * levelsOf(facts) * sizeof(shader::Level);
}

shader::Chunk chunkEntry(const ChunkShape& shape, const LevelCounts& counts, const LevelCounts& held,
                         std::uint64_t levels) {
    const std::uint32_t missing = (counts[0] - held[0]) << shader::kMissingShift |
                                  (held[1] < counts[1] ? shader::kLacksFirstCoarse : 0) |
                                  (held[2] < counts[2] ? shader::kLacksSecondCoarse : 0);
    return {.low = {shape.extent.low, shape.fineReach},
            .high = {shape.extent.high, shape.extent.reach},
            .levels = toShaderAddress(levels),
            .counts = {counts[0] | counts[1] << 16, counts[2] | missing}};
}

shader::Level levelEntry(const ChunkShape& shape, std::size_t level, std::uint64_t records,
                         std::uint64_t sh) {
    const auto toMotions = static_cast<float>(shape.motionOffset);
    constexpr float kLog2E = std::numbers::log2e_v<float>;
    const LevelRanges& ranges = shape.ranges[level];
    return {.low = {ranges.low, ranges.logScaleMin * kLog2E},
            .step = {(ranges.high - ranges.low) / glm::vec3(2047, 1023, 2047),
                     (ranges.logScaleMax - ranges.logScaleMin) * kLog2E},
            .records = toShaderAddress(records),
            .sh = toShaderAddress(sh),
            .filterScale = {shape.filterScale.trainingPixel, shape.filterScale.spacing,
                            shape.filterScale.focalLength,
                            shape.motionBytes > MotionRecord::kStraightBytes ? -toMotions : toMotions}};
}

} // namespace stipple::inline render
