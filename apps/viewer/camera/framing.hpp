#pragma once

#include "viewer/camera/pose.hpp"

#include <stipple/scene.hpp>

namespace stipple::viewer {

/// Returns a first view for a scene whose splats could not be sampled. The box may be empty.
FirstView frameRoughly(const Bounds& box, const OrbitOptions& options);

/// Returns the pose moved, without turning, so that the box fills its picture's height.
Pose frameBox(Pose pose, const Bounds& box);

} // namespace stipple::viewer
