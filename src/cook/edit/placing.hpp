#pragma once

#include "cook/workspace.hpp"
#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"

#include <stipple/convert.hpp>

// Placing is the step of a conversion that chooses the output's coordinates on the Earth.

namespace stipple::inline cooking {

/// Throws if the options are out of range or contradict each other. `writesFrames` is set for a sequence.
void checkPlacing(const ConvertOptions& options, const FormatLimits& limits, bool writesFrames);

/// Returns the stream at the options' place, and in the system that they or the format ask for. Unless one
/// does, a capture with a place goes back to the system that it came in.
std::unique_ptr<SplatReader> placed(std::unique_ptr<SplatReader> reader, const ConvertOptions& options,
                                    const FormatLimits& limits, const Workspace& workspace, const Job& job);

} // namespace stipple::inline cooking
