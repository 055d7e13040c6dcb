#pragma once

#include <stipple/geometry.hpp>
#include <stipple/georeference.hpp>

// 3D Tiles needs only the ellipsoid of WGS 84, which these functions use. PROJ does the map projections.

namespace stipple::inline core {

/// Takes the axes of a placed capture to east, north and up.
inline constexpr Transform kToEastNorthUp{.linear = {{{1, 0, 0}, {0, 0, 1}, {0, -1, 0}}}};

/// Returns the transform from east, north and up at `place` to Earth-centred coordinates.
Transform earthFrameAt(const Place& place);

/// The point must lie within some hundreds of kilometres of the surface.
Place placeOf(const Vec3& earthCentred);

/// Returns the inverse of a transform that only turns and moves.
Transform inverseOfRigid(const Transform& transform);

} // namespace stipple::inline core
