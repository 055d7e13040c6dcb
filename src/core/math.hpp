#pragma once

#include <stipple/geometry.hpp>

#include <glm/ext/quaternion_double.hpp>
#include <glm/ext/quaternion_float.hpp>
#include <glm/geometric.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/mat3x3.hpp>
#include <glm/vec3.hpp>

#include <array>
#include <cmath>

// These functions convert between the plain arrays of the public API and glm, which does the arithmetic.

namespace stipple::inline core {

template <typename T>
glm::vec<3, T> toGlm(const std::array<T, 3>& v) {
    return {v[0], v[1], v[2]};
}

template <typename T>
std::array<T, 3> toArray(const glm::vec<3, T>& v) {
    return {v.x, v.y, v.z};
}

inline glm::dmat3 toGlm(const Mat3& rows) {
    return glm::transpose(glm::dmat3(toGlm(rows[0]), toGlm(rows[1]), toGlm(rows[2])));
}

inline Mat3 toRows(const glm::dmat3& matrix) {
    const glm::dmat3 rows = glm::transpose(matrix);
    return {toArray(rows[0]), toArray(rows[1]), toArray(rows[2])};
}

inline glm::quat toQuat(const std::array<float, 4>& wxyz) {
    return {wxyz[0], wxyz[1], wxyz[2], wxyz[3]};
}

inline std::array<float, 4> toWxyz(const glm::quat& q) {
    return {q.w, q.x, q.y, q.z};
}

template <typename T, std::size_t N>
bool allFinite(const std::array<T, N>& values) {
    for (const T value : values)
        if (!std::isfinite(value))
            return false;
    return true;
}

inline bool allFinite(const Transform& transform) {
    const auto& [x, y, z] = transform.linear;
    return allFinite(x) && allFinite(y) && allFinite(z) && allFinite(transform.translation);
}

} // namespace stipple::inline core
