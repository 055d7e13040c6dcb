#pragma once

#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// Returns whether the format holds the capture with all of its moments. If not, that is reported as a loss,
/// and the first moment is to stand for the clip.
bool holdsEveryMoment(const FormatLimits& limits, const Capture& capture, const Job& job);

/// Compares a capture with what a format can hold, and gives the writer what fits. Each trait is kept, or
/// baked into the splats, or left out with a warning. Where the picture would be visibly wrong, that is
/// reported to the job as a loss: at once if the header shows it, and else when the stream ends.
///
/// `replacesSource` makes any data that is left out a loss, since no copy of it would remain.
std::unique_ptr<SplatReader> fittedTo(const FormatLimits& limits, std::unique_ptr<SplatReader> reader,
                                      bool replacesSource, const Job& job);

} // namespace stipple::inline cooking
