#pragma once

#include "core/indexed_point.hpp"
#include "core/math.hpp"

#include <stipple/splats.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace stipple::inline core {

/// Orders points along a space-filling curve that adapts to their density. Positions are within 1e30.
void orderAlongCurve(std::span<IndexedPoint> points);

/// The splats' indices in such an order.
std::vector<std::uint32_t> curveOrder(std::span<const Splat> splats);

/// The splat's position, held within a range whose squares are finite.
glm::vec3 safePositionOf(const Splat& splat);

} // namespace stipple::inline core
