// Moments know nothing of which splat hides which. So the merged splats are trained for a few steps, as a
// capture is, with pictures of the originals for photographs. That is done in small cells, each alone and
// from all sides: no cameras are needed, rooms are seen from within, and every cell has pixels of its own
// size.

#include "cook/merge/fit.hpp"

#include "cook/merge/cloud.hpp"
#include "cook/partition.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace stipple::inline cooking {
namespace {

constexpr std::size_t kCellSplats = 2048;

/// A pixel is this many times the mean size of a cell's merged splats.
constexpr float kCoarseness = 0.85F;

/// A splat with a longer axis than this, in pixels, is not fitted.
constexpr float kLongestFitted = 8;

struct Cell {
    std::vector<std::uint32_t> merged, originals;
    double blurWidthSum = 0; ///< The sum is over the originals.

    double depth() const {
        return static_cast<double>(originals.size()) / static_cast<double>(merged.size());
    }
};

std::vector<Cell> cellsOf(const Splats& merged, std::span<const Shape> shapes,
                          std::span<const std::uint32_t> groupOf) {
    std::vector<IndexedPoint> points = pointsOf(merged);
    const auto parts = [&](std::size_t size) { return (points.size() + size - 1) / size; };
    const std::size_t cellSize = parts(parts(kCellSplats));
    partitionIntoRuns(points, cellSize);

    std::vector<Cell> cells(parts(cellSize));
    std::vector<Cell*> cellOf(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) {
        cellOf[points[i].index] = &cells[i / cellSize];
        cells[i / cellSize].merged.push_back(points[i].index);
    }
    for (const Shape& shape : shapes) {
        Cell& cell = *cellOf[groupOf[shape.splat]];
        cell.originals.push_back(shape.splat);
        cell.blurWidthSum += std::sqrt(shape.blur);
    }
    return cells;
}

/// The residual is measured in this many of the last pictures. They look both ways along the diagonals of a
/// cube, which together see about as much of a surface however it is turned.
constexpr int kMeasuredSteps = 2 * FitView::kDiagonals;

double squaredDifference(const Picture& a, const Picture& b) {
    double sum = 0;
    for (std::size_t tile = 0; tile < a.tiles().size(); ++tile) {
        const PixelTile& own = a.tiles()[tile];
        const PixelTile& other = b.tiles()[tile];
        for (std::size_t pixel = 0; pixel < PixelTile::kPixels; ++pixel) {
            const float open = own.transmittance[pixel] - other.transmittance[pixel];
            sum += kLossOfTransmittance * open * open;
            for (std::size_t channel = 0; channel < 3; ++channel)
                sum += std::pow(
                    own.colour[channel][pixel] - other.colour[channel][pixel] + kLossBackground * open, 2);
        }
    }
    return sum;
}

/// A background's splat may be larger than the whole picture. It would veil the others, and the little that
/// is seen of it would steer all of it. So such a splat, and the originals that it stands for, are left out.
void leaveOutGiants(Cell& cell, const Splats& merged, std::span<const std::uint32_t> groupOf,
                    const FitFrame& frame) {
    const auto isGiant = [&](std::uint32_t index) {
        const Splat& splat = merged.items[index];
        const float length = rounded::exp(std::ranges::max(splat.logScale)) / frame.pixel;
        return length > kLongestFitted ||
               glm::distance(safePositionOf(splat), frame.centre) / frame.pixel + 2 * length >
                   FitFrame::kMaxRadius;
    };
    std::erase_if(cell.merged, isGiant);
    std::erase_if(cell.originals, [&](std::uint32_t original) { return isGiant(groupOf[original]); });
}

/// `steps` must be even.
double fitCell(Splats& merged, const Splats& originals, const Cell& cell, const FitFrame& frame, int steps,
               float maxOpacity, const Job& job) {
    Cloud wanted(originals, cell.originals, frame);
    Cloud fitted(merged, cell.merged, frame);
    const double roughness = 1 - 1 / cell.depth();
    double residual = 0;
    std::array<Picture, 2> targets;
    Picture picture;
    Window window;
    std::vector<Footprints> gradients;
    for (int step = 0; step < steps; ++step) {
        job.throwIfCancelled();
        // Opposite views teach nearly as much as any two, and their targets are drawn together.
        const int side = step % 2;
        const FitView front = step < steps - kMeasuredSteps ? FitView::numbered(step / 2)
                                                            : FitView::diagonal((steps - 1 - step) / 2);
        const FitView view = side == 0 ? front : front.opposite();
        const std::span<const Footprints> footprints = fitted.project(view);
        if (side == 0) {
            window = fitted.window();
            targets[0].drawBothSides(wanted.project(view), window, wanted.coloursIn(view.opposite()),
                                     targets[1]);
        }
        Picture& target = targets[side];
        picture.draw(footprints, window);
        if (step >= steps - kMeasuredSteps)
            residual += squaredDifference(picture, target) / kMeasuredSteps;
        gradients.resize(footprints.size());
        picture.differentiate(target, gradients);
        // The first step is halved, since its direction is least sure. Later ones get ever shorter, which
        // averages the views.
        const double pace = roughness * (step == 0 ? 0.5 : 1 - static_cast<double>(step) / steps);
        fitted.descend(view, gradients, static_cast<float>(pace), maxOpacity);
    }
    for (std::size_t i = 0; i < cell.merged.size(); ++i)
        fitted.copyOut(i, merged, cell.merged[i]);
    return std::isfinite(residual) ? residual * frame.pixel * frame.pixel : 0;
}

} // namespace

double fitToOriginals(Splats& merged, const Splats& originals, std::span<const Shape> shapes,
                      std::span<const std::uint32_t> groupOf, const MergeOptions& options, const Job& job) {
    std::vector<Cell> cells = cellsOf(merged, shapes, groupOf);
    // A deeper merge has more to put right, and fewer splats to move.
    const std::size_t usualSteps = std::clamp<std::size_t>(10 * originals.size() / merged.size(), 16, 64);
    const int steps =
        2 * static_cast<int>(std::lround(options.fittingShare * static_cast<double>(usualSteps) / 2));
    std::vector<double> residuals(cells.size());
    std::atomic<std::size_t> done = 0;
    parallelTasks(cells.size(), [&](std::size_t i) {
        Cell& cell = cells[i];
        const FitFrame frame = frameAround(merged, cell.merged, kCoarseness,
                                           cell.blurWidthSum / static_cast<double>(cell.originals.size()));
        leaveOutGiants(cell, merged, groupOf, frame);
        if (cell.originals.size() > cell.merged.size())
            residuals[i] = fitCell(merged, originals, cell, frame, steps, options.maxOpacity, job);
        job.progress(static_cast<double>(++done) / static_cast<double>(cells.size()));
    });
    return std::accumulate(residuals.begin(), residuals.end(), 0.0);
}

} // namespace stipple::inline cooking
