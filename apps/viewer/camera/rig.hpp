#pragma once

#include "viewer/camera/pose.hpp"

#include <stipple/first_view.hpp>

#include <glm/vec2.hpp>

#include <optional>

namespace stipple::viewer {

/// A room pose places an eye or a head in the wearer's room, as OpenXR does: in metres, with x right, y up
/// and z back.
struct RoomPose {
    glm::dvec3 position{0};
    glm::dquat orientation{1, 0, 0, 0};
};

/// The angles run from an eye's axis to the edges of its picture, in radians. Left and down are negative.
struct FieldOfView {
    double left = 0, right = 0, up = 0, down = 0;
};

/// Each stick reaches from -1 to 1, rightwards and away from the wearer.
struct Sticks {
    glm::dvec2 left{0};
    glm::dvec2 right{0};
};

/// The rig places the wearer's room in the scene. The room's floor is always level.
class Rig {
public:
    static constexpr double kNearMetres = 0.05;
    static constexpr double kFarMetres = 10'000;

    /// The room's origin is at the first view's camera, and faces its way. Unless `unitsPerMetre` is set, an
    /// object stands a step or two away, and any other scene is taken to be in metres.
    Rig(const FirstView& first, std::optional<double> unitsPerMetre);

    /// The left stick moves the wearer where they look. The right one turns them in steps, which upsets fewer
    /// stomachs than a smooth turn, and raises or lowers them.
    void steer(const Sticks& sticks, const RoomPose& head, double seconds);

    Camera camera(const RoomPose& eye, const FieldOfView& angles, Size size) const;

    double unitsPerMetre() const { return unitsPerMetre_; }

private:
    glm::dvec3 inScene(const glm::dvec3& inRoom) const {
        return origin_ + unitsPerMetre_ * (orientation_ * inRoom);
    }

    glm::dvec3 origin_;
    glm::dquat orientation_{};
    double unitsPerMetre_;
    bool isTurning_ = false;
};

} // namespace stipple::viewer
