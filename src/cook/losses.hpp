#pragma once

#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// Compares a capture with what a format can hold, and gives the writer what fits. Each trait is kept, or
/// baked into the splats, or left out with a warning. Where the picture would be visibly wrong, that is
/// reported to the job as a loss: at once if the header shows it, and else when the stream ends.
///
/// `replacesSource` makes any data that is left out a loss, since no copy of it would remain.
std::unique_ptr<SplatReader> fittedTo(const FormatLimits& limits, std::unique_ptr<SplatReader> reader,
                                      bool replacesSource, const Job& job);

} // namespace stipple::inline cooking
