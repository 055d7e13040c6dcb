#include "select/framing.hpp"

#include "core/subject.hpp"

#include <algorithm>
#include <numbers>

namespace stipple {
namespace {

constexpr double kFirstAzimuthDegrees = 25;
constexpr double kElevationDegrees = 22;
constexpr double kFilledShareOfPicture = 0.88;
constexpr double kStrayShare = 0.003;

/// From the subject toward a camera. Trained captures are mostly first seen looking along +z.
glm::dvec3 directionToCamera(const glm::dvec3& up, double azimuth) {
    const glm::dvec3 front = std::abs(up.z) < 0.7 ? glm::dvec3(0, 0, -1) : glm::dvec3(0, -1, 0);
    const glm::dvec3 level = glm::normalize(front - glm::dot(front, up) * up);
    const double elevation = glm::radians(kElevationDegrees);
    return std::cos(elevation) * (glm::angleAxis(azimuth, up) * level) + std::sin(elevation) * up;
}

/// How far behind `target` a camera turned like this one must stand to see the points.
double distanceToSee(const PointSample& points, double splatRadius, const glm::dvec3& target,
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

std::vector<Camera> orbitAround(std::span<const Vec3> centres, double splatRadius, const Vec3& up,
                                const Camera& lens, int count) {
    const PointSample points = centres.empty() ? PointSample{glm::dvec3(0)} : subjectOf(centres);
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
