#include "cook/partition.hpp"

#include "core/parallel.hpp"
#include "core/quantile.hpp"

#include <algorithm>
#include <vector>

namespace stipple::inline cooking {
namespace {

constexpr std::size_t kMinParallelPoints = 1 << 15;
constexpr std::size_t kSampleSize = 96;

/// This share of the points at each end of an axis does not count towards its width.
constexpr double kTrimmedShare = 0.06;

/// The sample is chosen by index, so that the order in which a standard library leaves the points does not
/// matter.
std::array<std::vector<float>, 3> sampleAxes(std::span<const IndexedPoint> points) {
    std::array<std::vector<float>, 3> axes;
    for (std::uint64_t limit = (kSampleSize << 32) / points.size() + 1; axes[0].empty(); limit *= 2)
        for (const IndexedPoint& point : points)
            if (point.index * 0x9E3779B1U < limit)
                for (int axis = 0; axis < 3; ++axis)
                    axes[axis].push_back(point.position[axis]);
    return axes;
}

int widestAxis(std::span<const IndexedPoint> points) {
    std::array<float, 3> widths{};
    std::ranges::transform(sampleAxes(points), widths.begin(), [](const std::vector<float>& values) {
        return quantile(values, 1 - kTrimmedShare) - quantile(values, kTrimmedShare);
    });
    return static_cast<int>(std::ranges::max_element(widths) - widths.begin());
}

} // namespace

SplitPlane splitOff(std::span<IndexedPoint> points, std::size_t count) {
    const int axis = widestAxis(points);
    selectNth(points, count, [axis](const IndexedPoint& a, const IndexedPoint& b) {
        return SplitPlane{axis, b.position[axis], b.index}.isBefore(a);
    });
    return {axis, points[count].position[axis], points[count].index};
}

std::array<float, 3> middleOf(std::span<const IndexedPoint> points) {
    const auto [x, y, z] = sampleAxes(points);
    return {quantile(x, 0.5), quantile(y, 0.5), quantile(z, 0.5)};
}

void partitionIntoRuns(std::span<IndexedPoint> points, std::size_t runSize) {
    if (points.size() <= runSize) {
        std::ranges::sort(points, {}, &IndexedPoint::index);
        return;
    }
    const std::size_t front = (points.size() + runSize - 1) / runSize / 2 * runSize;
    splitOff(points, front);
    bothSides(points.size() >= kMinParallelPoints, [&](std::size_t side) {
        partitionIntoRuns(side == 0 ? points.first(front) : points.subspan(front), runSize);
    });
}

} // namespace stipple::inline cooking
