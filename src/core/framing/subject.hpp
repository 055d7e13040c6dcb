#pragma once

#include "core/math.hpp"
#include "core/quantile.hpp"

#include <algorithm>
#include <vector>

// These functions find a capture's subject from an even sample of its splats' centres.

namespace stipple::inline core {

using PointSample = std::vector<glm::dvec3>;

template <typename Measure>
std::vector<double> measured(const PointSample& points, Measure measure) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(), measure);
    return values;
}

std::vector<double> coordinatesAlong(const PointSample& points, int axis);

/// Leaves out strays and a far background: the sphere reaches a few median distances from the median point.
/// `points` must not be empty.
Sphere subjectOf(const PointSample& points);

/// Returns the median distance from a point to the nearest that lies elsewhere, or infinity if none does.
double spacingOf(const PointSample& points);

PointSample pointsIn(const Sphere& sphere, PointSample points);

} // namespace stipple::inline core
