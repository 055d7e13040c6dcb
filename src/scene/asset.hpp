#pragma once

#include "scene/scene_core.hpp"

namespace stipple {

struct Asset::State {
    /// Its box, in the frame that its source has.
    Bounds bounds() const;

    Georeference georeference() const;

    /// Is declared first, so that the pool outlives the splats.
    std::shared_ptr<SceneCore> core;

    std::shared_ptr<const GpuAsset> gpu;

    /// As TierSet::entityBounds.
    std::optional<Bounds> entityBounds;

    /// As ReadOptions::crs.
    std::string crs;
};

} // namespace stipple
