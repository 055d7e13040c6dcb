#pragma once

#include "cook/merge.hpp"

namespace stipple {

/// Opacity times area: how much of a picture the splat covers, up to a constant.
double coverageOf(const Splat& splat);

/// One splat for each of `count` groups, with the group's centre, spread, colour and coverage.
Merged matchMoments(const Splats& splats, std::span<const std::uint32_t> groupOf, std::size_t count,
                    float maxOpacity);

} // namespace stipple
