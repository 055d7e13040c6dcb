#pragma once

#include <stipple/splats.hpp>

#include <optional>

namespace stipple::inline core {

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

} // namespace stipple::inline core
