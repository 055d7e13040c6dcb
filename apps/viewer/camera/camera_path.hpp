#pragma once

#include "viewer/camera/pose.hpp"

#include <vector>

namespace stipple::viewer {

/// A camera path is a smooth flight through keyframes that are evenly spaced in time.
struct CameraPath {
    static constexpr int kFramesPerSecond = 30;

    /// Takes the keyframes among the cameras, or all the cameras if none is a keyframe. Each pivot is at the
    /// depth of `subject`.
    static CameraPath of(std::span<const Camera> cameras, const glm::dvec3& subject);

    double seconds() const;

    /// These two need a keyframe. The path rests at its ends.
    Pose at(double time) const;

    /// Returns a camera for each frame, with every keyframe among them.
    std::vector<Camera> cameras(Size size) const;

    std::vector<Pose> keyframes;
    int framesBetweenKeyframes = 2 * kFramesPerSecond;

    bool operator==(const CameraPath&) const = default;
};

} // namespace stipple::viewer
