#include "select/budget.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline select {
namespace {

constexpr std::uint64_t kDesktopBudget = 6'000'000;
constexpr std::uint64_t kMobileBudget = 1'000'000;
constexpr std::uint64_t kAmpleViewBytes = 128 << 20;
constexpr AssetLimits kMobileLimits{20'000'000, 5'242'880};

/// Each step halves the budget and doubles the spacing at which splats are merged.
int stepsBelowHigh(Quality quality) {
    return quality == Quality::low ? 2 : quality == Quality::medium ? 1 : 0;
}

} // namespace

AssetLimits limitsOf(const SceneOptions& options) {
    const AssetLimits defaults = options.profile == Profile::mobile ? kMobileLimits : AssetLimits{};
    return {options.maxCookedSplats > 0 ? options.maxCookedSplats : defaults.cooked,
            options.maxUncookedSplats > 0 ? options.maxUncookedSplats : defaults.uncooked};
}

std::uint64_t budgetOf(const DetailOptions& detail, Profile profile, std::uint64_t memoryCeiling,
                       std::size_t eyes, bool isOnlyView) {
    if (detail.quality == Quality::full)
        return kNoLimit;
    const std::uint64_t byProfile =
        (profile == Profile::mobile ? kMobileBudget : kDesktopBudget) >> stepsBelowHigh(detail.quality);
    // A large ceiling goes mostly to the cache, which spares reads. Under a small one the picture comes
    // first.
    const std::uint64_t bytes =
        std::max(memoryCeiling / 4, isOnlyView ? std::min(memoryCeiling / 2, kAmpleViewBytes) : 0);
    return std::min(detail.budget > 0 ? detail.budget : byProfile, bytes / (kBytesPerBudgetSplat * eyes));
}

float splatsPerPixelOf(const DetailOptions& detail) {
    return detail.maxSplatsPerPixel / static_cast<float>(1 << 2 * stepsBelowHigh(detail.quality));
}

float nodeSpacingOf(const DetailOptions& detail) {
    const bool isFinest = detail.quality == Quality::full || detail.maxSplatsPerPixel == 0;
    return isFinest ? 0 : 1 / std::sqrt(splatsPerPixelOf(detail));
}

std::uint64_t mostNodeSplatsOf(const DetailOptions& detail, std::uint64_t pixels) {
    // A node has four times the splats of its parent, so a cut at the floor has up to four times the floor.
    const double splats = 4.0 * splatsPerPixelOf(detail) * static_cast<double>(pixels);
    return nodeSpacingOf(detail) == 0 ? kNoLimit : static_cast<std::uint64_t>(std::min(splats, 1e18));
}

std::uint64_t pagingThresholdOf(Profile profile, bool isRemote) {
    return (isRemote ? 8 : profile == Profile::mobile ? 64 : 512) << 20;
}

} // namespace stipple::inline select
