#include "load/asset_facts.hpp"

#include "formats/untoldgs/layout.hpp"
#include "load/wide_record.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline loading {

std::uint64_t AssetFacts::recordBytes() const {
    return encoding == Encoding::wide ? sizeof(WideRecord) : untoldgs::kRecordBytes;
}

std::uint64_t AssetFacts::shBytes() const {
    return encoding == Encoding::wide ? sizeof(std::uint32_t) * wideShWords(storedShDegree)
                                      : 3 * shCoefficientCount(storedShDegree);
}

SampledSplat sampleOf(const Splat& splat, double thinning) {
    return {splat.position, splat.opacity,
            reachOf(encodeWide(splat)) / static_cast<float>(std::sqrt(thinning))};
}

Outline outlineOf(std::span<const SampledSplat> samples) {
    constexpr float kFaintest = 0.05F;
    const bool allAreFaint =
        std::ranges::all_of(samples, [](const SampledSplat& splat) { return splat.opacity < kFaintest; });
    Outline outline;
    std::vector<float> reaches;
    for (const SampledSplat& splat : samples) {
        if (allAreFaint || splat.opacity >= kFaintest) {
            outline.centres.push_back({splat.position[0], splat.position[1], splat.position[2]});
            reaches.push_back(splat.reach);
        }
    }
    std::ranges::sort(reaches);
    outline.typicalReach = reaches.empty() ? 0 : reaches[reaches.size() / 2];
    return outline;
}

} // namespace stipple::inline loading
