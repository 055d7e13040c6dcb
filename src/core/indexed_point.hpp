#pragma once

#include <stipple/splats.hpp>

#include <cstdint>

namespace stipple::inline core {

/// Splats are ordered in space by moving these small records about, instead of the splats themselves.
struct IndexedPoint {
    std::array<float, 3> position;
    std::uint32_t index;
};

/// Returns each splat's centre and index.
inline std::vector<IndexedPoint> pointsOf(const Splats& splats) {
    std::vector<IndexedPoint> points(splats.size());
    for (std::uint32_t i = 0; i < points.size(); ++i)
        points[i] = {splats.items[i].position, i};
    return points;
}

} // namespace stipple::inline core
