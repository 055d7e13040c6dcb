#pragma once

#include "viewer/size.hpp"

#include <stipple/camera.hpp>

#include <glm/ext/quaternion_double.hpp>
#include <glm/vec3.hpp>

namespace stipple::viewer {

inline glm::dvec3 toGlm(const Vec3& v) {
    return {v[0], v[1], v[2]};
}

inline Vec3 toArray(const glm::dvec3& v) {
    return {v.x, v.y, v.z};
}

/// A lens holds the settings of a camera that do not change as it moves.
struct Lens {
    Projection projection = Projection::perspective;
    double nearPlane = Camera{}.nearPlane;
};

/// A pose is a camera for pictures of any size, and the pivot ahead of it that it turns around.
struct Pose {
    /// Puts the pivot at the depth of `subject`, or one unit ahead if that is behind the camera.
    static Pose of(const Camera& camera, const glm::dvec3& subject);

    /// An orthographic camera shows as much as a perspective one does at the pivot.
    Camera camera(Size size, const Lens& lens = {}) const;

    glm::dvec3 right() const { return orientation * glm::dvec3(1, 0, 0); }
    glm::dvec3 down() const { return orientation * glm::dvec3(0, 1, 0); }
    glm::dvec3 forward() const { return orientation * glm::dvec3(0, 0, 1); }
    glm::dvec3 pivot() const { return position + distance * forward(); }

    double verticalDegrees() const;
    void setVerticalDegrees(double degrees);

    glm::dvec3 position{0, 0, -1};
    glm::dquat orientation{1, 0, 0, 0};
    double distance = 1;

    /// The slope is the tangent of half the vertical field of view.
    double slope = 0.36;

    bool operator==(const Pose&) const = default;
};

} // namespace stipple::viewer
