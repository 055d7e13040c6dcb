#include "viewer/camera/camera_path.hpp"

#include <algorithm>

namespace stipple::viewer {
namespace {

std::vector<Camera> camerasOf(const CameraPath& path, Size size) {
    std::vector<Camera> cameras;
    for (const Pose& pose : path.keyframes) {
        const auto frame = static_cast<double>(cameras.size()) * path.framesBetweenKeyframes;
        cameras.emplace_back(pose.camera(size)).keyframeSeconds = frame / CameraPath::kFramesPerSecond;
    }
    return cameras;
}

} // namespace

CameraPath CameraPath::of(std::span<const Camera> cameras, const glm::dvec3& subject) {
    CameraPath path;
    std::vector<double> times;
    for (const Camera& camera : cameras)
        if (camera.keyframeSeconds)
            times.push_back(*camera.keyframeSeconds);
    for (const Camera& camera : cameras)
        if (times.empty() || camera.keyframeSeconds)
            path.keyframes.push_back(Pose::of(camera, subject));
    if (times.size() > 1) {
        const double frames =
            (times.back() - times.front()) * kFramesPerSecond / static_cast<double>(times.size() - 1);
        path.framesBetweenKeyframes = static_cast<int>(std::clamp(std::round(frames), 1.0, 1e5));
    }
    return path;
}

double CameraPath::seconds() const {
    return std::max(static_cast<double>(keyframes.size()) - 1, 0.0) * framesBetweenKeyframes /
           kFramesPerSecond;
}

Pose CameraPath::at(double time) const {
    Pose pose = Pose::of(cameraAt(camerasOf(*this, {1000, 1000}), time), {});
    const std::size_t last = keyframes.size() - 1;
    const double place =
        std::clamp(time * kFramesPerSecond / framesBetweenKeyframes, 0.0, static_cast<double>(last));
    const auto leg = static_cast<std::size_t>(place);
    pose.distance = std::lerp(keyframes[leg].distance, keyframes[std::min(leg + 1, last)].distance,
                              place - std::floor(place));
    return pose;
}

std::vector<Camera> CameraPath::cameras(Size size) const {
    return framesOf(camerasOf(*this, size), kFramesPerSecond);
}

} // namespace stipple::viewer
