#pragma once

#include "core/math.hpp"

#include <stipple/splats.hpp>

namespace stipple::inline core {

/// Returns the splat's principal axes as columns, each one standard deviation long.
glm::dmat3 scaledAxes(const Splat& splat);

glm::dmat3 covarianceOf(const Splat& splat);

/// Sets the scale and rotation, longest axis first. An axis with no variance becomes flat.
void setCovariance(Splat& splat, const glm::dmat3& covariance);

} // namespace stipple::inline core
