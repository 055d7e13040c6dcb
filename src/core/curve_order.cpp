#include "core/curve_order.hpp"

#include "core/quantile.hpp"

#include <algorithm>

namespace stipple::inline core {

// Cuts at the middle of the box, not at the median: it is several times quicker, and cuts in gaps more often.
void orderAlongCurve(std::span<IndexedPoint> points) {
    while (points.size() > 3) {
        glm::vec3 low = toGlm(points.front().position);
        glm::vec3 high = low;
        for (const IndexedPoint& point : points) {
            low = glm::min(low, toGlm(point.position));
            high = glm::max(high, toGlm(point.position));
        }
        const glm::vec3 width = high - low;
        const int axis = width.x >= std::max(width.y, width.z) ? 0 : (width.y >= width.z ? 1 : 2);
        const float middle = low[axis] + width[axis] / 2;

        const std::size_t below =
            moveToFront(points, [&](const IndexedPoint& point) { return point.position[axis] < middle; });
        if (below == 0)
            return;
        orderAlongCurve(points.first(below));
        points = points.subspan(below);
    }
}

std::vector<std::uint32_t> curveOrder(std::span<const Splat> splats) {
    std::vector<IndexedPoint> points(splats.size());
    for (std::uint32_t i = 0; i < points.size(); ++i)
        points[i] = {toArray(safePositionOf(splats[i])), i};
    orderAlongCurve(points);
    std::vector<std::uint32_t> order(points.size());
    std::ranges::transform(points, order.begin(), &IndexedPoint::index);
    return order;
}

glm::vec3 safePositionOf(const Splat& splat) {
    constexpr float kMaxCoordinate = 1e15F;
    return glm::clamp(toGlm(splat.position), -kMaxCoordinate, kMaxCoordinate);
}

} // namespace stipple::inline core
