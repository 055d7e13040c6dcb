#pragma once

#include <stipple/camera.hpp>

namespace stipple {

enum class SubjectKind {
    object,   ///< An object is first seen from outside, and whole.
    site,     ///< A site is first seen from above its ground, within it.
    interior, ///< An interior is first seen from inside a room.
};

/// A FirstView says how a scene is shown to someone who has given no camera. docs/first-picture.md says how
/// that is chosen.
struct FirstView {
    Camera camera;

    /// The camera looks at this point, and a viewer turns around it.
    Vec3 target{};

    /// The up vector points to the sky, and has length 1.
    Vec3 up{0, -1, 0};

    /// If this is false, the splats allow another up too, and the user should be told.
    bool isUpSure = false;

    SubjectKind kind = SubjectKind::object;
};

/// These options describe the cameras that are to frame a scene.
struct OrbitOptions {
    int width = 1280;
    int height = 720;
    double verticalDegrees = 40;

    /// This many cameras are spaced evenly over one turn.
    int count = 1;

    /// The up vector points to the sky. By default it is taken from the files, or estimated from the splats.
    std::optional<Vec3> up;

    /// Places the first camera. An orbit then circles its target.
    std::optional<StartCamera> start;

    /// A start camera cannot step back to suit a picture that is taller than wide. With this, the angle spans
    /// the width of such a picture.
    bool widensPortrait = true;
};

} // namespace stipple
