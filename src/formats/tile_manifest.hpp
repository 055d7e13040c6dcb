#pragma once

#include "core/job.hpp"

#include <stipple/geometry.hpp>

#include <vector>

namespace stipple {

/// The boxes of the tiles in an Untold Engine tile manifest, in the world. All of the manifest is checked.
std::vector<Bounds> readTileBounds(const std::string& location, const Job& job);

} // namespace stipple
