#pragma once

#include "cook/merge.hpp"
#include "cook/merge/shapes.hpp"

namespace stipple::inline cooking {

/// Returns one splat for each of `count` groups, with the group's centre, spread, colour and coverage.
Merged matchMoments(const Splats& splats, std::span<const Shape> shapes,
                    std::span<const std::uint32_t> groupOf, std::size_t count, float maxOpacity);

/// Works like setCovariance(), but the splat is flat if its model says so, and otherwise never.
void setMergedCovariance(Splat& splat, const glm::dmat3& covariance, SplatModel model);

} // namespace stipple::inline cooking
