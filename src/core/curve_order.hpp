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

/// Returns the splats' indices in the order of that curve.
std::vector<std::uint32_t> curveOrder(std::span<const Splat> splats);

/// Returns the splat's position, clamped to a range whose squares are finite.
glm::vec3 safePositionOf(const Splat& splat);

} // namespace stipple::inline core
