#pragma once

#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"

namespace stipple {

/// The same splats, in an order in which each run of `runSize` (at most 16384) is compact in space. Drains
/// `source` before it returns, and the result's `maxCount` is exact.
std::unique_ptr<SplatReader> spatiallyOrdered(SplatReader& source, std::size_t runSize,
                                              const Workspace& workspace, const Job& job);

} // namespace stipple
