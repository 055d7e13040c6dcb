#pragma once

#include "core/math.hpp"

#include <stipple/camera.hpp>

#include <glm/vec2.hpp>

#include <optional>
#include <string>

namespace stipple::inline core {

/// Returns what makes a camera unusable, if anything does.
std::optional<std::string> faultOf(const Camera& camera);

/// A camera's picture in pixels, with its defaults filled in.
struct Lens {
    glm::dvec2 size;
    glm::dvec2 focal;
    glm::dvec2 centre;

    /// The Jacobian of a splat is computed with x/z and y/z clamped to this range.
    glm::dvec2 leastSlope;
    glm::dvec2 greatestSlope;
};

Lens lensOf(const Camera& camera);

/// Returns the rotation from the world to the camera's frame.
glm::dmat3 worldToCamera(const Camera& camera);

} // namespace stipple::inline core
