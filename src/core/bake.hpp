#pragma once

#include <stipple/splats.hpp>

#include <optional>
#include <string_view>

namespace stipple::inline core {

/// The sky of a trained PLY, whose y points down. glTF and SPZ put theirs here too, once they are converted.
inline constexpr Vec3 kUsualUp{0, -1, 0};

inline constexpr std::array<std::string_view, 3> kNormalNames{"nx", "ny", "nz"};

/// An origin for splats around `centre`: zero along each axis on which floats still resolve a millimetre
/// there, and otherwise a whole number near it.
Vec3 originNear(const Vec3& centre);

/// Moves, turns, mirrors and stretches splats, and leaves their positions relative to `newOrigin`. SH turns
/// by nearestOrthogonal(linear), as it does under a live transform. Flat axes stay flat. Runs in parallel.
void bakeTransform(Splats& splats, const Transform& transform, const Vec3& newOrigin);

/// The same, with the origin near where the transform takes the present one.
void bakeTransform(Splats& splats, const Transform& transform);

/// Where the sky is after `transform`.
std::optional<Vec3> turnedUp(const std::optional<Vec3>& up, const Transform& transform);

/// Whether `transform` rotates or mirrors, and does not only move and stretch.
bool turns(const Transform& transform);

/// The least rotation that takes `up` to kUsualUp.
Transform uprightTurn(const Vec3& up);

} // namespace stipple::inline core
