#pragma once

#include <array>
#include <limits>
#include <optional>

namespace stipple {

using Vec3 = std::array<double, 3>;

/// The matrix is stored as three rows.
using Mat3 = std::array<Vec3, 3>;

inline constexpr Mat3 kIdentity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/// A quaternion stands for a rotation, and need not have unit length.
struct Quaternion {
    double w = 1, x = 0, y = 0, z = 0;

    /// Turns about x, then y, then z, by right-handed angles in degrees.
    static Quaternion fromEulerDegrees(const Vec3& angles);
};

/// An axis-aligned box, empty by default.
struct Bounds {
    static constexpr double kInfinity = std::numeric_limits<double>::infinity();

    Vec3 min{kInfinity, kInfinity, kInfinity};
    Vec3 max{-kInfinity, -kInfinity, -kInfinity};

    bool empty() const { return min[0] > max[0] || min[1] > max[1] || min[2] > max[2]; }
    void include(const Vec3& point);
    void include(const Bounds& other);

    bool operator==(const Bounds&) const = default;
};

struct Sphere {
    Vec3 centre{};
    double radius = 0;

    bool operator==(const Sphere&) const = default;
};

/// A viewer starts at `position`, upright, and looking at `target`.
struct StartCamera {
    Vec3 position{};
    Vec3 target{};

    bool operator==(const StartCamera&) const = default;
};

/// The affine map `p -> linear * p + translation`. Mirrors and non-uniform scales are allowed.
struct Transform {
    Mat3 linear = kIdentity;
    Vec3 translation{};

    /// Scales first, then rotates, then translates, as a glTF node does.
    static Transform compose(const Vec3& translation, const Quaternion& rotation = {},
                             const Vec3& scale = {1, 1, 1});

    struct Parts {
        Vec3 translation{};
        Quaternion rotation;
        Vec3 scale{1, 1, 1};
    };

    /// Returns the parts from which compose() makes this transform, or nothing if it shears or flattens. A
    /// mirror is a negative scale in x.
    std::optional<Parts> decompose() const;

    Vec3 apply(const Vec3& point) const;

    /// Returns the box around the transformed box.
    Bounds apply(const Bounds& box) const;

    /// Returns the transform that applies `inner` first, and then this one.
    Transform operator*(const Transform& inner) const;

    bool operator==(const Transform&) const = default;
};

/// An alignment fits a capture to its entity by hand.
struct Alignment {
    Vec3 translation{};
    double yawDegrees = 0; ///< Right-handed, about +y.
    double scale = 1;

    /// Scales, turns, then moves. Throws if a value is not finite or the scale is 0.
    Transform toTransform() const;

    /// Inverts toTransform(), with a yaw from -180 to 180. Returns nothing if no alignment makes `transform`.
    static std::optional<Alignment> of(const Transform& transform);

    bool operator==(const Alignment&) const = default;
};

} // namespace stipple
