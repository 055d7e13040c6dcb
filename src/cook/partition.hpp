#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace stipple {

struct IndexedPoint {
    std::array<float, 3> position;
    std::uint32_t index;
};

/// Reorders `points` so that each run of `runSize` (the last may be shorter) is compact in space, and
/// neighbouring runs lie near each other. Positions must be finite and indices distinct. The result is the
/// same at any thread count.
void partitionIntoRuns(std::span<IndexedPoint> points, std::size_t runSize);

} // namespace stipple
