#include "viewer/camera/navigator.hpp"

#include <glm/gtc/quaternion.hpp>

#include <algorithm>
#include <numbers>

namespace stipple::viewer {
namespace {

constexpr double kOrbitRadiansPerHeight = std::numbers::pi;
constexpr double kZoomPerStep = 0.85;
constexpr double kSteepestRadians = 0.495 * std::numbers::pi;

/// These limits on the distance to the pivot are shares of the scene's reach.
constexpr double kLeastDistance = 1e-5;
constexpr double kGreatestDistance = 1e3;
constexpr double kLeastFlightScale = 0.01;

constexpr double kDistancesPerSecond = 0.6;

/// A glide covers 63% of the remaining way in this time.
constexpr double kGlideSeconds = 0.06;

/// A glide ends once it is nearer to its goal than this, which is roughly in heights of the picture.
constexpr double kUnnoticed = 2e-4;

double elevationOf(const glm::dvec3& direction, const glm::dvec3& up) {
    return std::asin(std::clamp(glm::dot(direction, up), -1.0, 1.0));
}

void placeBehind(Pose& pose, const glm::dvec3& pivot) {
    pose.position = pivot - pose.distance * pose.forward();
}

bool looksTheSame(const Pose& a, const Pose& b) {
    const double shift = glm::distance(a.position, b.position) / b.distance;
    const double turn = glm::distance(a.forward(), b.forward()) + glm::distance(a.right(), b.right());
    return (shift + turn + std::abs(a.slope - b.slope)) / b.slope < 2 * kUnnoticed;
}

} // namespace

void Navigator::setScene(const glm::dvec3& up, double reach) {
    up_ = glm::normalize(up);
    reach_ = reach;
}

/// Turns rightward about the up axis, and downward as far as it can without passing a pole.
glm::dquat Navigator::turned(const Pose& pose, const glm::dvec2& radians) const {
    const double elevation = elevationOf(pose.forward(), up_);
    const double limit = std::max(kSteepestRadians, std::abs(elevation));
    const double rise = std::clamp(elevation - radians.y, -limit, limit) - elevation;
    // A camera from a file may be rolled, so its own right is not always level.
    const glm::dvec3 across = glm::cross(pose.forward(), up_);
    const glm::dvec3 level = glm::length(across) > 1e-6 ? glm::normalize(across) : pose.right();
    return glm::normalize(glm::angleAxis(-radians.x, up_) * glm::angleAxis(rise, level) * pose.orientation);
}

void Navigator::orbit(const glm::dvec2& drag) {
    const glm::dvec3 pivot = goal_.pivot();
    goal_.orientation = turned(goal_, kOrbitRadiansPerHeight * drag);
    placeBehind(goal_, pivot);
}

void Navigator::look(const glm::dvec2& drag) {
    // A glide turns around the pivot, which would swing the camera out of its place.
    for (Pose* pose : {&goal_, &shown_})
        pose->orientation = turned(*pose, 2 * glm::radians(goal_.verticalDegrees()) * drag);
}

void Navigator::pan(const glm::dvec2& drag) {
    goal_.position -= 2 * goal_.slope * goal_.distance * (drag.x * goal_.right() + drag.y * goal_.down());
}

void Navigator::zoom(double steps) {
    const glm::dvec3 pivot = goal_.pivot();
    goal_.distance = std::clamp(goal_.distance * std::pow(kZoomPerStep, steps), kLeastDistance * reach_,
                                kGreatestDistance * reach_);
    placeBehind(goal_, pivot);
}

void Navigator::fly(const glm::dvec3& seconds) {
    // Whoever has zoomed in on a street of a city wants to move at a street's pace.
    const double speed = kDistancesPerSecond * std::max(goal_.distance, kLeastFlightScale * reach_);
    goal_.position += speed * (seconds.x * goal_.right() + seconds.y * up_ + seconds.z * goal_.forward());
}

void Navigator::focus(const glm::dvec3& point, Projection projection) {
    goal_ = shown_;
    const double distance = glm::distance(point, goal_.position);
    if (projection == Projection::perspective && distance > 0) {
        const glm::dvec3 from = goal_.forward();
        const glm::dvec3 to = (point - goal_.position) / distance;
        const double yaw = std::atan2(glm::dot(glm::cross(from, to), up_),
                                      glm::dot(from, to) - glm::dot(from, up_) * glm::dot(to, up_));
        goal_.orientation = turned(goal_, {-yaw, elevationOf(from, up_) - elevationOf(to, up_)});
        goal_.distance = distance;
    }
    placeBehind(goal_, point);
}

void Navigator::advance(double seconds) {
    if (shown_ == goal_)
        return;
    const double share = 1 - std::exp(-seconds / kGlideSeconds);
    const glm::dvec3 pivot = glm::mix(shown_.pivot(), goal_.pivot(), share);
    shown_.orientation = glm::normalize(glm::slerp(shown_.orientation, goal_.orientation, share));
    shown_.distance = std::lerp(shown_.distance, goal_.distance, share);
    shown_.slope = std::lerp(shown_.slope, goal_.slope, share);
    placeBehind(shown_, pivot);
    if (looksTheSame(shown_, goal_))
        shown_ = goal_;
}

} // namespace stipple::viewer
