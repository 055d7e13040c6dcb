#pragma once

#include <stipple/splats.hpp>

#include <cstdint>

// Finds the splats that two frames have in common, in whatever order their rows are.

namespace stipple::inline formats {

/// Holds the splats of one frame, with what it takes to look them up.
struct IndexedFrame {
    IndexedFrame() = default;
    IndexedFrame(Splats frame, std::vector<float> errors);

    Splats splats;

    /// The errors come from positionErrorsOf().
    std::vector<float> positionErrors;

    /// Each key is a splat's hash and row, as keyed() makes them. The keys are in rising order.
    std::vector<std::uint64_t> keys;
};

inline constexpr std::uint32_t kNoMatch = UINT32_MAX;

/// Returns for each row of `later` the row of `earlier` that has the same values, or kNoMatch. Frames with
/// position errors need only be near. No row is given twice. The frames have the same degree, origin and
/// columns.
std::vector<std::uint32_t> matchesIn(const IndexedFrame& earlier, const IndexedFrame& later);

} // namespace stipple::inline formats
