#include "core/framing.hpp"

#include "core/subject.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline core {
namespace {

constexpr double kFirstAzimuthDegrees = 25;
constexpr double kElevationDegrees = 22;
constexpr double kFilledShareOfPicture = 0.88;
constexpr double kStrayShare = 0.003;
constexpr int kMaxProbes = 12;
constexpr int kCentringRounds = 3;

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

/// Moves the target across the picture until the points lie in its middle. Perspective makes the near side of
/// a subject larger, so the middle of its box does not land there. An orbit can only move it up or down.
glm::dvec3 centred(const PointSample& points, const glm::dvec3& target, double distance, const Camera& camera,
                   bool sideways) {
    const glm::dmat3 toWorld = toGlm(camera.rotation);
    glm::dvec3 shift(0);
    for (int axis = sideways ? 0 : 1; axis < 2; ++axis) {
        const std::vector<double> slopes = sortedBy(points, [&](const glm::dvec3& point) {
            const glm::dvec3 seen = (point - target) * toWorld;
            return seen[axis] / std::max(seen.z + distance, 0.1 * distance);
        });
        shift[axis] =
            0.8 * distance * (quantile(slopes, kStrayShare) + quantile(slopes, 1 - kStrayShare)) / 2;
    }
    return target + toWorld * shift;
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
    const int probes = std::min(count, kMaxProbes);
    double distance = 0;
    for (int round = 0; round <= kCentringRounds; ++round) {
        if (round > 0) {
            glm::dvec3 sum(0);
            for (int probe = 0; probe < probes; ++probe) {
                camera.lookAt(toArray(directionAt(probe, probes)), {}, up);
                sum += centred(points, target, distance, camera, count == 1);
            }
            target = sum / static_cast<double>(probes);
        }
        distance = 0;
        for (int probe = 0; probe < probes; ++probe) {
            camera.lookAt(toArray(directionAt(probe, probes)), {}, up);
            distance = std::max(distance, distanceToSee(points, splatRadius, target, camera));
        }
        if (!(distance > 0))
            distance = 1;
    }
    camera.nearPlane = std::min(lens.nearPlane, distance / 100);

    std::vector<Camera> cameras;
    for (int step = 0; step < count; ++step) {
        camera.lookAt(toArray(directionAt(step, count)), {}, up);
        camera.position = toArray(target + distance * directionAt(step, count));
        cameras.push_back(camera);
    }
    return cameras;
}

} // namespace stipple::inline core
