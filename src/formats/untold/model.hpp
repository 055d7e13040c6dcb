#pragma once

#include "formats/mesh/texture_set.hpp"

namespace stipple::inline formats::untold {

/// Returns the meshes and links of the file's entities, which have yet to go through mend().
Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job);

} // namespace stipple::inline formats::untold
