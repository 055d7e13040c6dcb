#pragma once

#include "cook/merge/shapes.hpp"
#include "core/job.hpp"

namespace stipple::inline cooking {

struct Grouping {
    /// Each splat has the number of its group here. Groups are numbered in the order of their first splats.
    std::vector<std::uint32_t> groupOf;

    /// Every merge has a cost here, which is never less than that of a merge it builds on.
    std::vector<float> costs;
};

/// Chooses which splats to merge, so that `count` groups are left: at least 1, and fewer than the splats.
/// There is a drift for each splat or for none.
Grouping groupSplats(const Splats& splats, std::span<const Shape> shapes, std::size_t count, int effort,
                     const Job& job, std::span<const Drift> drifts = {});

} // namespace stipple::inline cooking
