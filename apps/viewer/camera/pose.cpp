#include "viewer/camera/pose.hpp"

#include <glm/gtc/quaternion.hpp>

namespace stipple::viewer {

Pose Pose::of(const Camera& camera, const glm::dvec3& subject) {
    const auto& [x, y, z] = camera.rotation;
    const glm::dmat3 axes = glm::transpose(glm::dmat3(toGlm(x), toGlm(y), toGlm(z)));
    Pose pose{toGlm(camera.position), glm::normalize(glm::quat_cast(axes))};
    if (const double depth = glm::dot(subject - pose.position, pose.forward()); depth > 0)
        pose.distance = depth;
    pose.slope = camera.height / (2 * camera.fy);
    if (camera.projection == Projection::orthographic)
        pose.slope /= pose.distance;
    return pose;
}

Camera Pose::camera(Size size, const Lens& lens) const {
    const double focal =
        size.height / (2 * slope) / (lens.projection == Projection::orthographic ? distance : 1);
    const glm::dmat3 rows = glm::transpose(glm::mat3_cast(orientation));
    return {.width = size.width,
            .height = size.height,
            .fx = focal,
            .fy = focal,
            .position = toArray(position),
            .rotation = {toArray(rows[0]), toArray(rows[1]), toArray(rows[2])},
            .projection = lens.projection,
            .nearPlane = lens.nearPlane};
}

double Pose::verticalDegrees() const {
    return glm::degrees(2 * std::atan(slope));
}

void Pose::setVerticalDegrees(double degrees) {
    slope = std::tan(glm::radians(degrees) / 2);
}

} // namespace stipple::viewer
