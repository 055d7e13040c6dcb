#pragma once

#include "scene/scene_core.hpp"

namespace stipple {

struct Asset::State {
    /// Returns the asset's box, in the coordinates of its source.
    Bounds bounds() const;

    Georeference georeference() const;

    /// The core is declared first, so that the pool outlives the splats.
    std::shared_ptr<SceneCore> core;

    std::shared_ptr<const GpuAsset> gpu;

    /// Entities take this box as theirs, in their own frame, in place of the one in the files.
    std::optional<Bounds> entityBounds;

    /// The coordinate system comes from ReadOptions::crs, and replaces the one that the source states.
    std::string crs;
};

} // namespace stipple
