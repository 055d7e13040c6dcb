#pragma once

#include "viewer/camera/pose.hpp"

#include <glm/vec2.hpp>

namespace stipple::viewer {

/// Moves a camera as people ask. Each move sets a goal, which the pose that is shown then glides to.
///
/// A drag is in heights of the picture, rightward and downward.
class Navigator {
public:
    const Pose& pose() const { return shown_; }
    const Pose& goal() const { return goal_; }
    const glm::dvec3& up() const { return up_; }

    /// `reach` is the distance from which all of the subject is seen. It sets speeds and limits.
    void setScene(const glm::dvec3& up, double reach);

    void glideTo(const Pose& pose) { goal_ = pose; }
    void jumpTo(const Pose& pose) { goal_ = shown_ = pose; }

    /// Turns the camera around the pivot, so that the subject follows the drag.
    void orbit(const glm::dvec2& drag);

    /// Turns the camera in place, toward the drag.
    void look(const glm::dvec2& drag);

    /// What is as far away as the pivot stays under the pointer.
    void pan(const glm::dvec2& drag);

    /// Moves the camera toward the pivot, by steps of a mouse wheel.
    void zoom(double steps);

    /// Moves the camera rightward, upward and forward, each by seconds of flight.
    void fly(const glm::dvec3& seconds);

    /// Makes a point the pivot: by turning toward it or, without perspective, by moving across.
    void focus(const glm::dvec3& point, Projection projection);

    void advance(double seconds);

private:
    glm::dquat turned(const Pose& pose, const glm::dvec2& radians) const;

    Pose goal_;
    Pose shown_;
    glm::dvec3 up_{0, -1, 0};
    double reach_ = 1;
};

} // namespace stipple::viewer
