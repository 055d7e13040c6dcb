#include "select/framing.hpp"

#include "core/math.hpp"

#include <algorithm>
#include <numbers>
#include <tuple>

namespace stipple {
namespace {

constexpr double kFirstAzimuthDegrees = 25;
constexpr double kElevationDegrees = 22;
constexpr double kFilledShareOfPicture = 0.88;
constexpr double kStrayShare = 0.003;

using Points = std::vector<glm::dvec3>;

template <typename Measure>
std::vector<double> sortedBy(const Points& points, Measure measure) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(), measure);
    std::ranges::sort(values);
    return values;
}

std::vector<double> sortedAlong(const Points& points, int axis) {
    return sortedBy(points, [axis](const glm::dvec3& point) { return point[axis]; });
}

double quantile(const std::vector<double>& sorted, double share) {
    return sorted[std::lround(share * static_cast<double>(sorted.size() - 1))];
}

/// The points within a few median distances of the median point.
Points subjectOf(std::span<const Vec3> centres) {
    Points points(centres.size());
    std::ranges::transform(centres, points.begin(), [](const Vec3& centre) { return toGlm(centre); });
    glm::dvec3 median;
    for (int axis = 0; axis < 3; ++axis)
        median[axis] = quantile(sortedAlong(points, axis), 0.5);
    const auto distance = [&](const glm::dvec3& point) { return glm::distance(point, median); };
    const double reach = 3.5 * quantile(sortedBy(points, distance), 0.5);
    std::erase_if(points, [&](const glm::dvec3& point) { return distance(point) > reach; });
    return points;
}

double spreadAlong(const Points& points, int axis) {
    const std::vector<double> values = sortedAlong(points, axis);
    return quantile(values, 0.95) - quantile(values, 0.05);
}

/// A ground is a thin, wide slab that holds much of the scene and has the rest on one side. Returns the share
/// of the points in it, negative if the rest lies toward lower coordinates, or 0 if there is no such slab.
double groundEvidence(const Points& points, int axis) {
    const int first = (axis + 1) % 3;
    const int second = (axis + 2) % 3;
    const double width = std::min(spreadAlong(points, first), spreadAlong(points, second));
    const double thickness = 0.1 * std::min(width, 2 * spreadAlong(points, axis));

    const std::vector<double> heights = sortedAlong(points, axis);
    std::size_t begin = 0;
    std::size_t end = 0;
    for (std::size_t low = 0, high = 0; high < heights.size(); ++high) {
        while (heights[high] - heights[low] > thickness)
            ++low;
        if (high + 1 - low > end - begin)
            std::tie(begin, end) = std::pair{low, high + 1};
    }

    Points slab;
    std::ranges::copy_if(points, std::back_inserter(slab), [&](const glm::dvec3& point) {
        return point[axis] >= heights[begin] && point[axis] <= heights[end - 1];
    });
    if (spreadAlong(slab, first) < 0.8 * spreadAlong(points, first) ||
        spreadAlong(slab, second) < 0.8 * spreadAlong(points, second))
        return 0;

    const auto shareOf = [&](auto count) {
        return static_cast<double>(count) / static_cast<double>(points.size());
    };
    const double share = shareOf(slab.size());
    const double below =
        shareOf(std::ranges::lower_bound(heights, heights[begin] - thickness / 2) - heights.begin());
    const double above =
        shareOf(heights.end() - std::ranges::upper_bound(heights, heights[end - 1] + thickness / 2));
    if (share < 0.2 || std::max(below, above) < 0.08 || std::max(below, above) < 6 * std::min(below, above))
        return 0;
    return above > below ? share : -share;
}

/// From the subject toward a camera. Trained captures are mostly first seen looking along +z.
glm::dvec3 directionToCamera(const glm::dvec3& up, double azimuth) {
    const glm::dvec3 front = std::abs(up.z) < 0.7 ? glm::dvec3(0, 0, -1) : glm::dvec3(0, -1, 0);
    const glm::dvec3 level = glm::normalize(front - glm::dot(front, up) * up);
    const double elevation = glm::radians(kElevationDegrees);
    return std::cos(elevation) * (glm::angleAxis(azimuth, up) * level) + std::sin(elevation) * up;
}

/// How far behind `target` a camera turned like this one must stand to see the points.
double distanceToSee(const Points& points, double splatRadius, const glm::dvec3& target,
                     const Camera& camera) {
    const glm::dmat3 toCamera = glm::transpose(toGlm(camera.rotation));
    const glm::dvec2 slope =
        kFilledShareOfPicture / 2 * glm::dvec2(camera.width / camera.fx, camera.height / camera.fy);
    const auto needed = [&](const glm::dvec3& point) {
        const glm::dvec3 seen = toCamera * (point - target);
        return std::max((std::abs(seen.x) + splatRadius) / slope.x,
                        (std::abs(seen.y) + splatRadius) / slope.y) -
               seen.z;
    };
    return quantile(sortedBy(points, needed), 1 - kStrayShare);
}

} // namespace

Vec3 estimateUp(std::span<const Vec3> centres, const std::optional<Vec3>& hint) {
    constexpr std::size_t kFewestTelling = 100;
    constexpr Vec3 kUsualUp{0, -1, 0};
    Vec3 up = hint.value_or(kUsualUp);
    if (std::abs(up[1]) > 0.99)
        up = kUsualUp;
    if (centres.size() < kFewestTelling)
        return up;

    const Points points = subjectOf(centres);
    double strongest = 0;
    for (const int axis : {1, 2}) {
        if (hint && std::abs((*hint)[axis]) < 0.99)
            continue;
        // A wall can look like a ground, so the unusual axis needs more to show for it.
        const double evidence = groundEvidence(points, axis) * (axis == 1 ? 2 : 1);
        if (std::abs(evidence) > strongest) {
            strongest = std::abs(evidence);
            up = {};
            up[axis] = std::copysign(1.0, evidence);
        }
    }
    return up;
}

std::vector<Camera> orbitAround(std::span<const Vec3> centres, double splatRadius, const Vec3& up,
                                const Camera& lens, int count) {
    const Points points = centres.empty() ? Points{glm::dvec3(0)} : subjectOf(centres);
    glm::dvec3 target;
    for (int axis = 0; axis < 3; ++axis) {
        const std::vector<double> values = sortedAlong(points, axis);
        target[axis] = (quantile(values, kStrayShare) + quantile(values, 1 - kStrayShare)) / 2;
    }

    const auto directionAt = [&](int step, int steps) {
        return directionToCamera(glm::normalize(toGlm(up)),
                                 glm::radians(kFirstAzimuthDegrees) + 2 * std::numbers::pi * step / steps);
    };
    Camera camera = lens;
    double distance = 0;
    const int probes = std::min(count, 24);
    for (int probe = 0; probe < probes; ++probe) {
        camera.lookAt(toArray(directionAt(probe, probes)), {}, up);
        distance = std::max(distance, distanceToSee(points, splatRadius, target, camera));
    }
    if (!(distance > 0))
        distance = 1;
    camera.nearPlane = std::min(lens.nearPlane, distance / 100);

    std::vector<Camera> cameras;
    for (int step = 0; step < count; ++step) {
        camera.lookAt(toArray(directionAt(step, count)), {}, up);
        camera.position = toArray(target + distance * directionAt(step, count));
        cameras.push_back(camera);
    }
    return cameras;
}

} // namespace stipple
