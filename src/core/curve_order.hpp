#pragma once

#include "core/math.hpp"

#include <stipple/splats.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace stipple {

struct PlacedIndex {
    glm::vec3 position;
    std::uint32_t index;
};

/// Orders points along a space-filling curve that adapts to their density. Positions are within 1e30.
void orderAlongCurve(std::span<PlacedIndex> points);

/// The splats' indices in such an order.
std::vector<std::uint32_t> curveOrder(std::span<const Splat> splats);

/// The splat's position, held within a range whose squares are finite.
glm::vec3 safePositionOf(const Splat& splat);

} // namespace stipple
