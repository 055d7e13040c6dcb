#pragma once

#include "formats/mesh/texture_set.hpp"

namespace stipple::inline formats::gltf {

/// Returns the triangles of the default scene, which have yet to go through mend().
Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job);

bool hasTrianglesAndNoSplats(const DetectedSource& source);

} // namespace stipple::inline formats::gltf
