#pragma once

#include "formats/texture_set.hpp"

namespace stipple::gltf {

/// The triangles of the default scene, yet to be mended.
Model readMeshes(const DetectedSource& source, TextureSet& textures, const Job& job);

bool hasTrianglesAndNoSplats(const DetectedSource& source);

} // namespace stipple::gltf
