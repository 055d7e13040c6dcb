#include "viewer/camera/framing.hpp"

#include <glm/geometric.hpp>

namespace stipple::viewer {

Framing frameScene(const Scene& scene, OrbitOptions options, const JobControl& control) {
    options.count = 1;
    const Camera camera = scene.orbit(options, control).front();

    // Two cameras of an orbit face each other across its axis, and look down at the subject on it.
    options.count = 2;
    const std::vector<Camera> pair = scene.orbit(options, control);
    const Pose front = Pose::of(pair[0], {});
    const Pose back = Pose::of(pair[1], {});
    const double distance =
        glm::distance(front.position, back.position) / glm::distance(front.forward(), back.forward());
    return {camera, front.position + distance * front.forward(),
            -glm::normalize(front.forward() + back.forward())};
}

Framing frameRoughly(const Bounds& box, const OrbitOptions& options) {
    const glm::dvec3 up = glm::normalize(toGlm(options.up.value_or(Vec3{0, -1, 0})));
    const glm::dvec3 level = glm::cross(up, std::abs(up.x) < 0.5 ? glm::dvec3(1, 0, 0) : glm::dvec3(0, 1, 0));
    Camera camera{.width = options.width, .height = options.height};
    camera.setFieldOfView(options.verticalDegrees);
    camera.lookAt(toArray(up / 3.0 - level), {}, toArray(up));
    const Pose pose = box.empty() ? Pose::of(camera, {}) : frameBox(Pose::of(camera, {}), box);
    return {pose.camera({options.width, options.height}), pose.pivot(), up};
}

Pose frameBox(Pose pose, const Bounds& box) {
    const double radius = glm::distance(toGlm(box.min), toGlm(box.max)) / 2;
    if (radius > 0)
        pose.distance = radius / std::sin(std::atan(pose.slope));
    pose.position = (toGlm(box.min) + toGlm(box.max)) / 2.0 - pose.distance * pose.forward();
    return pose;
}

} // namespace stipple::viewer
