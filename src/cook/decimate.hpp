#pragma once

#include "cook/merge.hpp"
#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// The target is the lesser of the two counts, and at least 1.
struct DecimateTarget {
    std::uint64_t count = std::numeric_limits<std::uint64_t>::max();

    /// The fraction is of the splats that the source yields, and is rounded to the nearest count.
    double fraction = 1;
};

/// Merges a stream of any length down to a count, wherever in the scene that costs the least error. Drains
/// `source` before it returns, and the result's `maxCount` is exact. Part of the merging is left until the
/// result is read.
std::unique_ptr<SplatReader> decimated(SplatReader& source, const DecimateTarget& target,
                                       MergeOptions options, const Workspace& workspace, const Job& job);

} // namespace stipple::inline cooking
