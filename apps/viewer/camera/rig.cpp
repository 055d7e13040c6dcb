#include "viewer/camera/rig.hpp"

#include <glm/gtc/quaternion.hpp>

#include <cmath>

namespace stipple::viewer {
namespace {

constexpr double kMetresToObject = 1.5;
constexpr double kMetresPerSecond = 1.5;
constexpr double kTurnDegrees = 30;

/// A stick at rest seldom reads 0.
constexpr double kSlack = 0.2;

/// A stick turns the wearer once it is pushed so far, and again only after it has come back to rest.
constexpr double kTurningPush = 0.7;

double beyondSlack(double push) {
    return std::copysign(std::max(std::abs(push) - kSlack, 0.0) / (1 - kSlack), push);
}

} // namespace

Rig::Rig(const FirstView& first, std::optional<double> unitsPerMetre)
    : origin_(toGlm(first.camera.position)),
      unitsPerMetre_(unitsPerMetre.value_or(
          first.kind == SubjectKind::object ? glm::distance(origin_, toGlm(first.target)) / kMetresToObject
                                            : 1)) {
    // The camera's right is level even if it looks straight down.
    const glm::dvec3 up = toGlm(first.up);
    const glm::dvec3 back =
        glm::normalize(glm::cross(Pose::of(first.camera, toGlm(first.target)).right(), up));
    orientation_ = glm::quat_cast(glm::dmat3(glm::cross(up, back), up, back));
}

void Rig::steer(const Sticks& sticks, const RoomPose& head, double seconds) {
    const bool isSideways = std::abs(sticks.right.x) > std::abs(sticks.right.y);
    const glm::dvec3 velocity =
        head.orientation * glm::dvec3(beyondSlack(sticks.left.x), 0, -beyondSlack(sticks.left.y)) +
        glm::dvec3(0, isSideways ? 0 : beyondSlack(sticks.right.y), 0);
    origin_ = inScene(kMetresPerSecond * seconds * velocity);

    if (!isTurning_ && std::abs(sticks.right.x) > kTurningPush) {
        const glm::dvec3 pivot = inScene(head.position);
        orientation_ *=
            glm::angleAxis(std::copysign(glm::radians(kTurnDegrees), -sticks.right.x), glm::dvec3(0, 1, 0));
        origin_ += pivot - inScene(head.position);
        isTurning_ = true;
    }
    isTurning_ = isTurning_ && std::abs(sticks.right.x) > kSlack;
}

Camera Rig::camera(const RoomPose& eye, const FieldOfView& angles, Size size) const {
    const double fx = size.width / (std::tan(angles.right) - std::tan(angles.left));
    const double fy = size.height / (std::tan(angles.up) - std::tan(angles.down));
    // A camera has y down and z forward, which is half a turn about x.
    const glm::dmat3 rows = glm::transpose(
        glm::mat3_cast(glm::normalize(orientation_ * eye.orientation * glm::dquat(0, 1, 0, 0))));
    return {.width = size.width,
            .height = size.height,
            .fx = fx,
            .fy = fy,
            .cx = -fx * std::tan(angles.left),
            .cy = fy * std::tan(angles.up),
            .position = toArray(inScene(eye.position)),
            .rotation = {toArray(rows[0]), toArray(rows[1]), toArray(rows[2])},
            .nearPlane = kNearMetres * unitsPerMetre_};
}

} // namespace stipple::viewer
