#include "core/fail.hpp"
#include "core/math.hpp"

#include <stipple/geometry.hpp>

#include <algorithm>

namespace stipple {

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

} // namespace stipple
