#pragma once

#include "core/job.hpp"
#include "core/model.hpp"
#include "formats/detect.hpp"

namespace stipple::inline formats {

/// Reads a `.glb`, `.gltf` or `.untold`, with its textures. A texture that cannot be read is left out with a
/// warning.
Model readModel(const std::string& source, const Job& job);

enum class Textures { read, skip };

Model readModel(const DetectedSource& source, Textures textures, const Job& job);

/// Returns the transform from a model's axes, in which y is up, to the scene's. It is the same as for the
/// format's splats.
Transform axisChangeOf(const DetectedSource& source);

/// Returns whether the source is a `.untold`, or glTF with triangles and no splats.
bool isMeshFile(const DetectedSource& source);

} // namespace stipple::inline formats
