#pragma once

#include "viewer/camera/pose.hpp"

#include <vector>

namespace stipple::viewer {

/// A smooth flight through keyframes that are evenly spaced in time.
struct CameraPath {
    static constexpr int kFramesPerSecond = 30;

    double seconds() const;

    /// These two need a keyframe. The path rests at its ends.
    Pose at(double time) const;

    /// One for each frame, with every keyframe among them.
    std::vector<Camera> cameras(Size size) const;

    std::vector<Pose> keyframes;
    int framesBetweenKeyframes = 2 * kFramesPerSecond;
};

} // namespace stipple::viewer
