#pragma once

#include "viewer/camera/pose.hpp"

#include <stipple/scene.hpp>

namespace stipple::viewer {

/// Where a scene's subject is, and how to look at it.
struct Framing {
    /// The one that `render` takes if it is given none.
    Camera camera;

    glm::dvec3 subject;
    glm::dvec3 up;
};

/// May have to read a sample of what is streamed.
Framing frameScene(const Scene& scene, OrbitOptions options, const JobControl& control);

/// For when that fails. The box may be empty.
Framing frameRoughly(const Bounds& box, const OrbitOptions& options);

/// The pose moved, without turning, so that the box fills its picture's height.
Pose frameBox(Pose pose, const Bounds& box);

} // namespace stipple::viewer
