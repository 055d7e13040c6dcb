#include "core/framing/subject.hpp"

#include "core/parallel.hpp"

namespace stipple::inline core {
namespace {

/// Returns a few times the median distance. Something that juts out past that is kept whole if it soon ends,
/// as the neck of a guitar does and a background does not.
double reachOfSubject(std::vector<double> distances) {
    const double core = 3.5 * quantile(distances, 0.5);
    std::erase_if(distances, [&](double distance) { return distance <= core; });
    std::ranges::sort(distances);
    double reach = core;
    for (auto next = distances.begin(); next != distances.end() && *next < 1.05 * reach; ++next)
        reach = *next;
    return reach < 2 * core ? reach : core;
}

} // namespace

std::vector<double> coordinatesAlong(const PointSample& points, int axis) {
    return measured(points, [axis](const glm::dvec3& point) { return point[axis]; });
}

Sphere subjectOf(const PointSample& points) {
    glm::dvec3 median;
    for (int axis = 0; axis < 3; ++axis)
        median[axis] = quantile(coordinatesAlong(points, axis), 0.5);
    return {toArray(median), reachOfSubject(measured(points, [&](const glm::dvec3& point) {
                return glm::distance(point, median);
            }))};
}

double spacingOf(const PointSample& points) {
    constexpr std::size_t kProbes = 256;
    std::vector<double> gaps(std::min(kProbes, points.size()), INFINITY);
    parallelTasks(gaps.size(), [&](std::size_t i) {
        const glm::dvec3& probe = points[i * points.size() / gaps.size()];
        for (const glm::dvec3& other : points)
            if (const double squared = glm::dot(other - probe, other - probe); squared > 0)
                gaps[i] = std::min(gaps[i], squared);
    });
    return std::sqrt(quantile(gaps, 0.5));
}

PointSample pointsIn(const Sphere& sphere, PointSample points) {
    std::erase_if(points, [&](const glm::dvec3& point) {
        return glm::distance(point, toGlm(sphere.centre)) > sphere.radius;
    });
    return points;
}

} // namespace stipple::inline core
