#pragma once

#include "formats/splat_reader.hpp"

namespace stipple::inline formats {

/// Returns the header of concatenated(parts), without opening any of them. The parts that are clips must
/// share one clip.
StreamHeader commonHeader(const std::vector<StreamPart>& parts, const Job& job);

} // namespace stipple::inline formats
