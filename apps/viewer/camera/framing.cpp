#include "viewer/camera/framing.hpp"

#include <glm/geometric.hpp>

namespace stipple::viewer {

FirstView frameRoughly(const Bounds& box, const OrbitOptions& options) {
    const glm::dvec3 up = glm::normalize(toGlm(options.up.value_or(Vec3{0, -1, 0})));
    const glm::dvec3 level = glm::cross(up, std::abs(up.x) < 0.5 ? glm::dvec3(1, 0, 0) : glm::dvec3(0, 1, 0));
    Camera camera{.width = options.width, .height = options.height};
    camera.setFieldOfView(options.verticalDegrees);
    camera.lookAt(toArray(up / 3.0 - level), {}, toArray(up));
    const Pose pose = box.empty() ? Pose::of(camera, {}) : frameBox(Pose::of(camera, {}), box);
    return {pose.camera({options.width, options.height}), toArray(pose.pivot()), toArray(up), true};
}

Pose frameBox(Pose pose, const Bounds& box) {
    const double radius = glm::distance(toGlm(box.min), toGlm(box.max)) / 2;
    if (radius > 0)
        pose.distance = radius / std::sin(std::atan(pose.slope));
    pose.position = (toGlm(box.min) + toGlm(box.max)) / 2.0 - pose.distance * pose.forward();
    return pose;
}

} // namespace stipple::viewer
