#pragma once

#include "formats/json.hpp"
#include "io/referrer.hpp"

#include <stipple/scene_file.hpp>

// A `.untoldpack` is the JSON that Untold Engine's exporter writes for a scene of several models. It places a
// `.untold` for each.

namespace stipple::inline formats {

bool isUntoldPack(const Json& json);

/// Returns the list of its models. Its chains of coarser meshes are not used.
Json modelsOfUntoldPack(const Json& pack);

SceneFileEntity parseUntoldPackModel(const Json& model, const Referrer& pack, const Job& job);

} // namespace stipple::inline formats
