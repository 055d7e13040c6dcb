#pragma once

#include <stipple/cook.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace stipple::inline cooking {

/// A plan lists the splat counts that a scene is merged down through.
struct TierPlan {
    /// The finest count comes first. None is below a quarter of the one before, which bounds what a merge
    /// must hold.
    std::vector<std::uint64_t> counts;

    /// Each tier has the index of its count here. The other counts are only intermediate steps.
    std::vector<std::size_t> stepOfTier;

    int effort = 0;

    /// Returns the earlier step that this one is merged from. At the highest effort that is several back: it
    /// takes twice as long in all, but a merge of merges loses about a decibel.
    std::size_t sourceOf(std::size_t step) const;
};

/// Uses the options `tiers`, `tierFractions` and `effort`, which must be valid.
TierPlan planTiers(std::uint64_t splats, const CookOptions& options, std::size_t chunkSize);

/// Shares a region's count at each step between its two parts, which have `sizes` splats at the first step.
/// Every count must be at least 2. Each part keeps a splat, and never gains any.
std::array<std::vector<std::uint64_t>, 2> shareSteps(std::span<const std::uint64_t> counts,
                                                     const std::array<std::uint64_t, 2>& sizes,
                                                     std::size_t chunkSize);

} // namespace stipple::inline cooking
