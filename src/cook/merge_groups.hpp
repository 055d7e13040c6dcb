#pragma once

#include "core/job.hpp"

#include <stipple/splats.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace stipple {

struct Grouping {
    /// For each splat, its group. Groups are numbered in the order of their first splats.
    std::vector<std::uint32_t> groupOf;

    /// Of every merge made; none is less than that of a merge it builds on.
    std::vector<float> costs;
};

/// Chooses which splats to merge, so that `count` groups are left: at least 1, and at most one a splat.
Grouping groupSplats(const Splats& splats, std::size_t count, int effort, const Job& job);

} // namespace stipple
