#pragma once

#include "formats/sequence/matching.hpp"

#include <string_view>

// SOG and compressed PLY round a splat by ranges and codebooks that depend on all the others, so one that
// stands still comes out a little different in each frame.

namespace stipple::inline formats {

/// Returns for each splat of a frame, as it was read, how far rounding may have moved it. The result is empty
/// if the format, as SourceInfo names it, rounds a splat the same in every frame.
std::vector<float> positionErrorsOf(const Splats& frame, std::string_view format);

/// Pairs the rows that have no match yet if they differ by no more than such rounding, and too little to see.
/// Both frames have position errors.
void addNearMatches(const IndexedFrame& earlier, const IndexedFrame& later,
                    std::vector<std::uint32_t>& matches);

} // namespace stipple::inline formats
