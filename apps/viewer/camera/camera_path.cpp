// Catmull and Rom, A Class of Local Interpolating Splines, 1974.

#include "viewer/camera/camera_path.hpp"

#include <glm/gtc/quaternion.hpp>

#include <algorithm>

namespace stipple::viewer {
namespace {

/// Of four points in a row, for the place `t` of the way from the second to the third.
std::array<double, 4> weightsAt(double t) {
    const double s = 1 - t;
    return {-t * s * s / 2, s * (1 + t - 1.5 * t * t), t * (1 + s - 1.5 * s * s), -s * t * t / 2};
}

/// `place` counts keyframes.
Pose poseAt(const std::vector<Pose>& keyframes, double place) {
    const int last = static_cast<int>(keyframes.size()) - 1;
    place = std::clamp<double>(place, 0, last);
    const int leg = static_cast<int>(place);
    const Pose& start = keyframes[leg];

    // Sizes are blended as logarithms, so that no overshoot makes one negative.
    Pose pose{start.position, {0, 0, 0, 0}};
    pose.slope = 1;
    glm::dquat previous = start.orientation;
    for (int index = leg - 1; const double weight : weightsAt(place - leg)) {
        const Pose& keyframe = keyframes[std::clamp(index++, 0, last)];
        // A quaternion and its negative are one turn. The nearer takes the short way round.
        previous =
            glm::dot(previous, keyframe.orientation) < 0 ? -keyframe.orientation : keyframe.orientation;
        pose.orientation += weight * previous;
        pose.position += weight * (keyframe.position - start.position);
        pose.distance *= std::pow(keyframe.distance, weight);
        pose.slope *= std::pow(keyframe.slope, weight);
    }
    pose.orientation = glm::normalize(pose.orientation);
    return pose;
}

} // namespace

double CameraPath::seconds() const {
    return std::max(static_cast<double>(keyframes.size()) - 1, 0.0) * framesBetweenKeyframes /
           kFramesPerSecond;
}

Pose CameraPath::at(double time) const {
    return poseAt(keyframes, time * kFramesPerSecond / framesBetweenKeyframes);
}

std::vector<Camera> CameraPath::cameras(Size size) const {
    std::vector<Camera> cameras;
    for (std::size_t frame = 0; frame <= (keyframes.size() - 1) * framesBetweenKeyframes; ++frame)
        cameras.push_back(
            poseAt(keyframes, static_cast<double>(frame) / framesBetweenKeyframes).camera(size));
    return cameras;
}

} // namespace stipple::viewer
