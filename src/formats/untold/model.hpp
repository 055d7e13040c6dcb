#pragma once

#include "formats/mesh/texture_set.hpp"

namespace stipple::inline formats::untold {

/// The meshes and links of its entities, yet to be mended.
Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job);

} // namespace stipple::inline formats::untold
