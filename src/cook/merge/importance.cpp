// A splat's importance is the root of the sum, over pixels, of the squared change that its opacity makes.
// There are no photographs, so the splats are drawn from all sides, in cells.

#include "cook/merge/importance.hpp"

#include "cook/merge/cloud.hpp"
#include "cook/partition.hpp"
#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>

namespace stipple::inline cooking {
namespace {

/// A larger cell knows better what is hidden. But a room must be cut open, or its inside would be hidden too.
constexpr std::size_t kViewedSplats = 8192;
constexpr std::size_t kFewestCells = 4;

constexpr int kViews = 12;

/// A pixel is this many times the mean size of a cell's splats.
constexpr float kViewCoarseness = 1.2F;

/// A splat keeps these shares of its guessed importance if it was never seen, and if it is a stray that lies
/// outside the pictures.
constexpr float kShareIfHidden = 0.05F;
constexpr float kShareIfStray = 0.3F;

void measureCell(const Splats& splats, std::span<const std::uint32_t> members,
                 std::span<Shape* const> shapeOf, int views) {
    double blurWidthSum = 0;
    for (const std::uint32_t member : members)
        blurWidthSum += std::sqrt(shapeOf[member]->blur);
    const FitFrame frame =
        frameAround(splats, members, kViewCoarseness, blurWidthSum / static_cast<double>(members.size()));
    Cloud cloud(splats, members, frame);
    Picture picture;
    std::vector<Column> sums((members.size() + kBatchLanes - 1) / kBatchLanes);
    for (int view = 0; view < views; ++view) {
        const std::span<const Footprints> footprints = cloud.project(FitView::numbered(view));
        picture.draw(footprints, cloud.window());
        picture.addSensitivities(sums);
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
        Shape& shape = *shapeOf[members[i]];
        const float measured =
            frame.pixel * std::sqrt(sums[i / kBatchLanes][i % kBatchLanes] / static_cast<float>(views));
        const bool isInView = glm::distance(safePositionOf(splats.items[members[i]]), frame.centre) <
                              frame.pixel * FitFrame::kMaxRadius;
        shape.importance = isInView && std::isfinite(measured) ? measured + kShareIfHidden * shape.importance
                                                               : kShareIfStray * shape.importance;
    }
}

} // namespace

void measureImportance(const Splats& splats, std::span<Shape> shapes, double shareOfViews, const Job& job) {
    std::vector<IndexedPoint> points = pointsOf(splats);
    const auto parts = [&](std::size_t size) { return (points.size() + size - 1) / size; };
    const std::size_t cellSize = parts(std::max(parts(kViewedSplats), kFewestCells));
    partitionIntoRuns(points, cellSize);
    std::vector<std::uint32_t> order(points.size());
    std::ranges::transform(points, order.begin(), &IndexedPoint::index);
    std::vector<Shape*> shapeOf(shapes.size());
    for (Shape& shape : shapes)
        shapeOf[shape.splat] = &shape;

    std::atomic<std::size_t> done = 0;
    parallelTasks(parts(cellSize), [&](std::size_t cell) {
        const std::span rest = std::span(order).subspan(cell * cellSize);
        measureCell(splats, rest.first(std::min(cellSize, rest.size())), shapeOf,
                    static_cast<int>(std::ceil(shareOfViews * kViews)));
        job.progress(static_cast<double>(++done) / static_cast<double>(parts(cellSize)));
    });
}

} // namespace stipple::inline cooking
