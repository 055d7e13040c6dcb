#include "select/tier_choice.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace stipple::inline select {
namespace {

constexpr double kMarginShare = 0.1;
constexpr double kLargestMargin = 5;

/// What the screen-space filter makes of the smallest splat, in square pixels.
constexpr double kFilterArea = 0.3;

} // namespace

std::size_t tierByDistance(std::span<const TierFacts> tiers, double distance,
                           std::optional<std::size_t> current) {
    for (std::size_t tier = 0; tier + 1 < tiers.size(); ++tier) {
        const double limit = tiers[tier].maxDistance;
        const double margin = current && tier < *current ? std::min(kLargestMargin, kMarginShare * limit) : 0;
        if (distance <= limit - margin)
            return tier;
    }
    return tiers.size() - 1;
}

double overdrawOf(const TierFacts& tier, const Sighting& sighting) {
    const double scale = sighting.pixelsPerUnit * sighting.pixelsPerUnit;
    if (!(tier.meanSquaredExtent > 0) || std::isinf(scale))
        return 0;
    const double samples = std::min(scale * tier.meanSquaredExtent + kFilterArea, 1.0);
    const double footprint = std::numbers::pi * scale * sighting.radius * sighting.radius;
    return static_cast<double>(tier.splats) * samples / std::max(footprint, 1.0);
}

std::size_t clampedByOverdraw(std::span<const TierFacts> tiers, std::size_t tier, const Sighting& sighting,
                              double maxOverdraw, std::optional<std::size_t> current) {
    const auto limit = [&] {
        return current && tier < *current ? (1 - kMarginShare) * maxOverdraw : maxOverdraw;
    };
    while (maxOverdraw > 0 && tier + 1 < tiers.size() && overdrawOf(tiers[tier], sighting) > limit())
        ++tier;
    return tier;
}

std::size_t bestResident(std::size_t wanted, std::uint64_t resident, std::optional<std::size_t> current) {
    const std::uint64_t asCoarse = resident >> wanted;
    // Or a camera that backs away would see the coarsest tier flash up before each next one.
    if ((asCoarse & 1) == 0 && current && *current < wanted)
        return *current;
    return asCoarse != 0 ? wanted + std::countr_zero(asCoarse) : 63 - std::countl_zero(resident);
}

} // namespace stipple::inline select
