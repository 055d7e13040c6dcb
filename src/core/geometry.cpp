#include "core/fail.hpp"
#include "core/math.hpp"

#include <stipple/geometry.hpp>

#include <algorithm>

namespace stipple {
namespace {

/// The tolerance lets through matrices that were once floats.
constexpr double kRotationTolerance = 1e-5;

bool isClose(const glm::dmat3& a, const glm::dmat3& b) {
    const glm::dmat3 gap = a - b;
    return glm::length(gap[0]) + glm::length(gap[1]) + glm::length(gap[2]) < kRotationTolerance;
}

} // namespace

Quaternion Quaternion::fromEulerDegrees(const Vec3& angles) {
    const glm::dquat q = glm::angleAxis(glm::radians(angles[2]), glm::dvec3(0, 0, 1)) *
                         glm::angleAxis(glm::radians(angles[1]), glm::dvec3(0, 1, 0)) *
                         glm::angleAxis(glm::radians(angles[0]), glm::dvec3(1, 0, 0));
    return {q.w, q.x, q.y, q.z};
}

void Bounds::include(const Vec3& point) {
    include(Bounds{point, point});
}

void Bounds::include(const Bounds& other) {
    for (int axis = 0; axis < 3; ++axis) {
        min[axis] = std::min(min[axis], other.min[axis]);
        max[axis] = std::max(max[axis], other.max[axis]);
    }
}

Transform Transform::compose(const Vec3& translation, const Quaternion& rotation, const Vec3& scale) {
    const glm::dquat q(rotation.w, rotation.x, rotation.y, rotation.z);
    if (!(glm::length(q) > 0))
        fail(ErrorKind::invalidArgument, "a quaternion of zero length is not a rotation");
    glm::dmat3 matrix = glm::mat3_cast(glm::normalize(q));
    for (int axis = 0; axis < 3; ++axis)
        matrix[axis] *= scale[axis];
    return {toRows(matrix), translation};
}

std::optional<Transform::Parts> Transform::decompose() const {
    glm::dmat3 axes = toGlm(linear);
    glm::dvec3 scale(glm::length(axes[0]), glm::length(axes[1]), glm::length(axes[2]));
    if (glm::determinant(axes) < 0)
        scale.x = -scale.x;
    for (int axis = 0; axis < 3; ++axis)
        axes[axis] /= scale[axis];
    if (!allFinite(translation) || !isClose(glm::transpose(axes) * axes, glm::dmat3(1)))
        return std::nullopt;
    const glm::dquat q = glm::quat_cast(axes);
    return Parts{translation, {q.w, q.x, q.y, q.z}, toArray(scale)};
}

Vec3 Transform::apply(const Vec3& point) const {
    return toArray(toGlm(linear) * toGlm(point) + toGlm(translation));
}

Bounds Transform::apply(const Bounds& box) const {
    Bounds result;
    if (box.empty())
        return result;
    for (int corner = 0; corner < 8; ++corner)
        result.include(apply(Vec3{(corner & 1 ? box.max : box.min)[0], (corner & 2 ? box.max : box.min)[1],
                                  (corner & 4 ? box.max : box.min)[2]}));
    return result;
}

Transform Transform::operator*(const Transform& inner) const {
    return {toRows(toGlm(linear) * toGlm(inner.linear)), apply(inner.translation)};
}

Transform Alignment::toTransform() const {
    if (!allFinite(translation) || !std::isfinite(yawDegrees) || !std::isfinite(scale) || scale == 0)
        fail(ErrorKind::invalidArgument, "an alignment must be finite, and its scale cannot be 0");
    return Transform::compose(translation, Quaternion::fromEulerDegrees({0, yawDegrees, 0}),
                              {scale, scale, scale});
}

std::optional<Alignment> Alignment::of(const Transform& transform) {
    const double scale = transform.linear[1][1];
    const glm::dmat3 turn = toGlm(transform.linear) / scale;
    const double yaw = std::atan2(turn[2].x, turn[2].z);
    if (!allFinite(transform.translation) ||
        !isClose(turn, glm::mat3_cast(glm::angleAxis(yaw, glm::dvec3(0, 1, 0)))))
        return std::nullopt;
    return Alignment{transform.translation, glm::degrees(yaw), scale};
}

} // namespace stipple
