#pragma once

#include "core/job.hpp"
#include "core/model.hpp"

namespace stipple {

/// Reads a `.glb`, `.gltf` or `.untold`, with its textures. One that cannot be read is left out with a
/// warning.
Model readModel(const std::string& source, const Job& job);

} // namespace stipple
