#pragma once

#include <stipple/splats.hpp>

#include <optional>
#include <string_view>

namespace stipple::inline core {

/// A trained PLY has y pointing down, so its sky is at -y. glTF and SPZ put theirs here too, once they are
/// converted.
inline constexpr Vec3 kUsualUp{0, -1, 0};

inline constexpr std::array<std::string_view, 3> kNormalNames{"nx", "ny", "nz"};

/// Returns an origin for splats around `centre`: zero along each axis on which floats still resolve a
/// millimetre there, and otherwise a whole number near it.
Vec3 originNear(const Vec3& centre);

/// Moves, turns, mirrors and stretches splats, and leaves their positions relative to `newOrigin`. SH turns
/// by nearestOrthogonal(linear), as it does under a live transform. Flat axes stay flat. Runs in parallel.
void bakeTransform(Splats& splats, const Transform& transform, const Vec3& newOrigin);

/// Bakes the transform, and picks a new origin near where the transform takes the present one.
void bakeTransform(Splats& splats, const Transform& transform);

/// Returns where the sky is after `transform`.
std::optional<Vec3> turnedUp(const std::optional<Vec3>& up, const Transform& transform);

/// Whether `transform` rotates or mirrors, and does not only move and stretch.
bool turns(const Transform& transform);

/// Returns the least rotation that takes `up` to kUsualUp.
Transform uprightTurn(const Vec3& up);

} // namespace stipple::inline core
