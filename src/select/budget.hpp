#pragma once

#include <stipple/detail.hpp>
#include <stipple/scene.hpp>

#include <cstdint>

// These functions turn profiles and qualities into budgets and limits.

namespace stipple::inline select {

/// A view may hold this many bytes of working set for each splat of its budget and each eye.
inline constexpr std::uint64_t kBytesPerBudgetSplat = 100;

inline constexpr std::uint64_t kNoLimit = UINT64_MAX;

struct AssetLimits {
    std::uint64_t cooked = kNoLimit;
    std::uint64_t uncooked = kNoLimit;
};

AssetLimits limitsOf(const SceneOptions& options);

/// Returns a view's budget, before what the scene holds is considered. It is kNoLimit at full quality.
std::uint64_t budgetOf(const DetailOptions& detail, Profile profile, std::uint64_t memoryCeiling,
                       std::size_t eyes, bool isOnlyView);

/// Returns DetailOptions::maxSplatsPerPixel, scaled down for the quality.
float splatsPerPixelOf(const DetailOptions& detail);

/// Returns the widest spacing of a node's splats that is good enough, in pixels. 0 asks for the finest.
float nodeSpacingOf(const DetailOptions& detail);

/// Returns the most splats that trees may put onto so many pixels, however much room the budget has.
std::uint64_t mostNodeSplatsOf(const DetailOptions& detail, std::uint64_t pixels);

/// Returns the bytes above which a cooked asset is paged.
std::uint64_t pagingThresholdOf(Profile profile, bool isRemote);

} // namespace stipple::inline select
