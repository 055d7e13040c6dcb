#pragma once

#include "formats/texture_set.hpp"

namespace stipple::untold {

/// The meshes and links of its entities, yet to be mended.
Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job);

} // namespace stipple::untold
