#pragma once

#include "core/math.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

// What a capture shows and which way up it stands, judged from an even sample of its splats' centres.

namespace stipple::inline core {

using PointSample = std::vector<glm::dvec3>;

template <typename Measure>
std::vector<double> sortedBy(const PointSample& points, Measure measure) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(), measure);
    std::ranges::sort(values);
    return values;
}

std::vector<double> sortedAlong(const PointSample& points, int axis);

/// `sorted` must not be empty.
double quantile(const std::vector<double>& sorted, double share);

/// Leaves out strays and a far background: keeps what is within a few median distances of the median point.
/// `centres` must not be empty.
PointSample subjectOf(std::span<const Vec3> centres);

/// Where the sky is. `hint` is what the file said. One along y is trusted for its axis alone, since some
/// trainers write it whatever the sign. With no ground to be seen the answer is -y, as in most trained
/// captures.
Vec3 estimateUp(std::span<const Vec3> centres, const std::optional<Vec3>& hint);

} // namespace stipple::inline core
