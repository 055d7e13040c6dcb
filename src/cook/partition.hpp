#pragma once

#include "core/indexed_point.hpp"

// These functions make the cuts of a k-d tree. Positions must be finite and indices distinct. No result
// depends on the thread count.

namespace stipple::inline cooking {

/// Points order by their position on an axis, then by their index, so that even equal ones can be parted.
struct SplitPlane {
    int axis = 0;
    float position = 0;
    std::uint32_t index = 0;

    bool isBefore(const IndexedPoint& point) const {
        const float along = point.position[axis];
        return static_cast<bool>((along < position) | ((along == position) & (point.index < index)));
    }
};

/// Moves `count` of the points, more than none and fewer than all, to the front, so that a plane across the
/// widest axis parts them from the rest. A few far points do not make an axis wide.
SplitPlane splitOff(std::span<IndexedPoint> points, std::size_t count);

/// Returns the median on each axis, of a sample. There must be at least one point.
std::array<float, 3> middleOf(std::span<const IndexedPoint> points);

/// Reorders `points` so that each run of `runSize` (the last may be shorter) is compact in space, and
/// neighbouring runs lie near each other.
void partitionIntoRuns(std::span<IndexedPoint> points, std::size_t runSize);

} // namespace stipple::inline cooking
