#pragma once

#include <stipple/splats.hpp>

#include <cstdint>
#include <vector>

namespace stipple::inline cooking {

/// Returns the splats' indices, ordered so that any prefix gives as much of the picture as so few of them
/// can.
std::vector<std::uint32_t> orderForPrefixes(const Splats& chunk);

} // namespace stipple::inline cooking
