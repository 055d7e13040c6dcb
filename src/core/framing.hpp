#pragma once

#include <stipple/camera.hpp>
#include <stipple/geometry.hpp>

#include <span>
#include <vector>

// Cameras for a scene that came without any, from an even sample of its splats' centres.

namespace stipple::inline core {

/// `count` cameras with the size and lens of `lens`, evenly spaced on a circle around the subject and as
/// close as shows all of it from each. Stray splats and a distant background do not count as the subject.
/// `splatRadius` is the least that a point is taken to reach.
std::vector<Camera> orbitAround(std::span<const Vec3> centres, double splatRadius, const Vec3& up,
                                const Camera& lens, int count);

} // namespace stipple::inline core
