#pragma once

#include "scene/scene_core.hpp"

namespace stipple::inline scene {

void checkTierSet(const TierSet& set, const ReadOptions& options);
std::string pathOfTier(const TierSet& set, std::size_t tier);

/// Returns a set as a tree. Tiers that share a tree and have no distances mix by region. Any others are a
/// chain of linked assets, of which the coarsest is loaded at once and stays.
std::shared_ptr<TreeSource> openTierSet(SceneCore& core, const TierSet& set, const ReadOptions& options,
                                        const Job& job);

} // namespace stipple::inline scene
