#pragma once

#include <stipple/splats.hpp>

#include <cstdint>
#include <string_view>

namespace stipple::inline formats {

/// Whether a format, as SourceInfo names it, rounds a splat by ranges or codebooks that depend on all the
/// others. A splat that stands still then comes out a little different in each frame.
bool roundsByContext(std::string_view format);

/// Pairs the rows that matchesIn() left alone if they differ by no more than such rounding, and too little to
/// see.
void addNearMatches(const Splats& earlier, const Splats& later, std::vector<std::uint32_t>& matches);

} // namespace stipple::inline formats
