#pragma once

#include "core/job.hpp"

#include <stipple/geometry.hpp>

#include <optional>
#include <vector>

namespace stipple::inline cooking {

/// Warns, naming the flag that would put it right, if a capture seems not to stand +y up as Untold Engine's
/// world does. `centres` is an even sample and `up` what the source says, both after `transform`.
void warnUnlessUpright(std::vector<Vec3> centres, std::optional<Vec3> up, const Transform& transform,
                       const Job& job);

} // namespace stipple::inline cooking
