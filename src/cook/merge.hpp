#pragma once

#include "core/job.hpp"

#include <stipple/splats.hpp>

#include <cstddef>

namespace stipple {

struct MergeOptions {
    /// 0 is the quickest; higher values try more partners for a better picture.
    int effort = 1;

    /// The greatest opacity that the destination can store. Coverage is kept within it.
    float maxOpacity = 1;
};

/// Merges `splats` down to exactly `count` (at least 1), or returns them as they are if there are no more.
/// The result depends on the arguments alone, never on the thread count.
Splats mergeDown(const Splats& splats, std::size_t count, const MergeOptions& options, const Job& job);

} // namespace stipple
