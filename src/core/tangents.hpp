#pragma once

#include <glm/vec3.hpp>
#include <glm/vec4.hpp>

#include <array>
#include <cmath>

namespace stipple::inline core {

/// A splat's rotation as the quaternion (1, x, y, z). An ellipsoid is unchanged by half a turn about one of
/// its axes, so the real part can always be made the largest, and none of the three then exceeds 1.
class Tangents {
public:
    explicit Tangents(const std::array<float, 4>& rotation) {
        for (int i = 1; i < 4; ++i)
            largest_ = std::abs(rotation[i]) > std::abs(rotation[largest_]) ? i : largest_;
        const glm::vec4 q = turned(rotation);
        real_ = q[0];
        xyz = glm::vec3(q[1], q[2], q[3]) / real_;
    }

    /// Returns what must be added to (1, x, y, z) for the same effect as adding `spin` to the rotation.
    glm::vec4 spinOf(const std::array<float, 4>& spin) const { return turned(spin) / real_; }

    glm::vec3 xyz;

private:
    /// Multiplies by 1, i, j or k.
    glm::vec4 turned(const std::array<float, 4>& q) const {
        const auto [w, x, y, z] = q;
        return std::array<glm::vec4, 4>{
            {{w, x, y, z}, {-x, w, z, -y}, {-y, -z, w, x}, {-z, y, -x, w}}}[largest_];
    }

    int largest_ = 0;
    float real_;
};

} // namespace stipple::inline core
