#pragma once

#include "cook/merge.hpp"

namespace stipple::inline cooking {

/// Works like mergeDown() for splats of a clip that all live within `period`, and for a good part of it.
/// Splats that move alike and show at the same time are merged first. There is no fit, at any effort.
Merged mergeMoving(const Splats& splats, const Period& period, std::size_t count, const MergeOptions& options,
                   const Job& job);

} // namespace stipple::inline cooking
