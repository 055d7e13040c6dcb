#pragma once

#include "core/framing/surfel.hpp"

#include <stipple/camera.hpp>

// These functions choose cameras for a scene that came without any, from an even sample of its splats'
// centres.

namespace stipple::inline core {

struct Orbit {
    std::vector<Camera> cameras;
    Vec3 target;
};

/// Returns `count` cameras with the size and lens of `lens`, evenly spaced on a circle around the subject and
/// as close as shows all of it from each. Stray splats and a distant background do not count as the subject.
/// `splatRadius` is the least that a point is taken to reach.
Orbit orbitAround(const PointSample& centres, double splatRadius, const Vec3& up, const Camera& lens,
                  int count, double firstAzimuth = 0);

/// Returns one camera of such an orbit, on the side that shows most. `others` are framed along with the
/// surfels.
Orbit frontViewOf(std::span<const Surfel> surfels, const PointSample& others, const Vec3& up,
                  const Camera& lens);

/// Returns a camera with the size and lens of `lens`, as upright as its line of sight allows.
Camera cameraFrom(const StartCamera& start, const Vec3& up, Camera lens);

/// Returns `count` cameras from `first` on, which make one turn about the vertical through `pivot`.
std::vector<Camera> turnAbout(const Vec3& pivot, const Vec3& up, const Camera& first, int count);

/// Returns an orthographic camera above the subject, with x to the right if x is level.
Camera cameraAbove(const PointSample& centres, double splatRadius, const Vec3& up, double pixelSize);

} // namespace stipple::inline core
