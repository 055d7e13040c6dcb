#pragma once

#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// Returns the same splats, in an order in which each run of `runSize` (at most 16384) is compact in space.
/// Drains `source` before it returns, and the result's `maxCount` is exact. Runs are longer along an axis
/// whose weight is below 1.
std::unique_ptr<SplatReader> spatiallyOrdered(SplatReader& source, std::size_t runSize,
                                              const Workspace& workspace, const Job& job,
                                              const std::array<float, 3>& axisWeights = {1, 1, 1});

} // namespace stipple::inline cooking
