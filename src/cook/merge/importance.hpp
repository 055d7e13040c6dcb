#pragma once

#include "cook/merge/shapes.hpp"
#include "core/job.hpp"

namespace stipple::inline cooking {

/// Replaces each shape's importance, which is a guess from its size and opacity, with one that is measured in
/// pictures. A splat that is hidden, or looks like what lies behind it, then counts for little.
void measureImportance(const Splats& splats, std::span<Shape> shapes, double shareOfViews, const Job& job);

} // namespace stipple::inline cooking
