// A k-d tree, left implicit in the order of the points.

#include "cook/partition.hpp"

#include "core/parallel.hpp"

#include <algorithm>
#include <tuple>

namespace stipple {
namespace {

constexpr std::size_t kMinParallelPoints = 1 << 15;

int widestAxis(std::span<const IndexedPoint> points) {
    std::array<float, 3> low = points.front().position;
    std::array<float, 3> high = low;
    for (const IndexedPoint& point : points) {
        for (int axis = 0; axis < 3; ++axis) {
            low[axis] = std::min(low[axis], point.position[axis]);
            high[axis] = std::max(high[axis], point.position[axis]);
        }
    }
    const std::array width{high[0] - low[0], high[1] - low[1], high[2] - low[2]};
    return static_cast<int>(std::ranges::max_element(width) - width.begin());
}

} // namespace

void partitionIntoRuns(std::span<IndexedPoint> points, std::size_t runSize) {
    if (points.size() <= runSize) {
        std::ranges::sort(points, {}, &IndexedPoint::index);
        return;
    }
    const int axis = widestAxis(points);
    const std::size_t runCount = (points.size() + runSize - 1) / runSize;
    const std::size_t split = runCount / 2 * runSize;
    std::ranges::nth_element(points, points.begin() + static_cast<std::ptrdiff_t>(split),
                             [axis](const IndexedPoint& a, const IndexedPoint& b) {
                                 return std::tie(a.position[axis], a.index) <
                                        std::tie(b.position[axis], b.index);
                             });

    const auto partitionHalf = [&](std::size_t half) {
        partitionIntoRuns(half == 0 ? points.first(split) : points.subspan(split), runSize);
    };
    if (points.size() >= kMinParallelPoints) {
        parallelTasks(2, partitionHalf);
    } else {
        partitionHalf(0);
        partitionHalf(1);
    }
}

} // namespace stipple
