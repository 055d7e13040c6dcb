#pragma once

#include "cook/merge.hpp"
#include "cook/merge/shapes.hpp"
#include "core/job.hpp"

namespace stipple::inline cooking {

/// Moves, shapes and colours `merged` until it looks more like `originals` from every side. Splat `i` of the
/// originals went into `groupOf[i]`. Returns Merged::residual.
double fitToOriginals(Splats& merged, const Splats& originals, std::span<const Shape> shapes,
                      std::span<const std::uint32_t> groupOf, const MergeOptions& options, const Job& job);

} // namespace stipple::inline cooking
