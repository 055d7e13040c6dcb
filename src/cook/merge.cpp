#include "cook/merge.hpp"

#include "cook/merge/fit.hpp"
#include "cook/merge/groups.hpp"
#include "cook/merge/importance.hpp"
#include "cook/merge/moments.hpp"
#include "cook/training_pixels.hpp"

#include <algorithm>
#include <bit>

namespace stipple::inline cooking {
namespace {

/// Returns the step of a cost. There are four steps to a doubling, from 2^-80 up.
std::size_t stepOf(float cost) {
    constexpr int kFirstStep = (127 - 80) * 4;
    const int step = (std::bit_cast<std::int32_t>(cost) >> 21) - kFirstStep;
    return static_cast<std::size_t>(std::clamp<int>(step, 0, MergeCurve::kSteps - 1));
}

} // namespace

Merged mergeDown(const Splats& splats, std::size_t count, const MergeOptions& options, const Job& job) {
    count = std::max<std::size_t>(count, 1);
    if (splats.size() <= count)
        return {splats};
    const bool fit = options.effort >= 2;
    const double grouped = fit ? 0.35 : 1;
    std::vector<Shape> shapes = shapesOf(splats, fit ? options.filterWidth : 0);
    if (fit)
        measureImportance(splats, shapes, options.weighingShare, job.part(0, 0.2));
    const Grouping grouping =
        groupSplats(splats, shapes, count, options.effort, job.part(fit ? 0.2 : 0, grouped));
    Merged merged = matchMoments(splats, shapes, grouping.groupOf, count, options.maxOpacity);
    if (fit)
        merged.residual =
            fitToOriginals(merged.splats, splats, shapes, grouping.groupOf, options, job.part(grouped, 1));
    return merged;
}

double trainedWidthOf(const StreamHeader& header, std::span<const Vec3> sample) {
    return std::sqrt(header.capture.filterVariance) * trainingPixelOf(header, sample);
}

double filterWidthOf(const StreamHeader& header, std::span<const Vec3> sample) {
    constexpr double kAllowance = 1.3;
    return kAllowance * trainedWidthOf(header, sample);
}

MergeCurve measureMerging(const Splats& block, const Job& job) {
    MergeCurve curve{.splats = block.size()};
    if (block.size() > 1)
        for (const float cost : groupSplats(block, shapesOf(block), 1, 0, job).costs)
            ++curve.merges[stepOf(cost)];
    return curve;
}

std::vector<std::size_t> shareCount(std::span<const MergeCurve> blocks, std::size_t total) {
    std::vector<std::size_t> counts;
    std::size_t left = 0;
    for (const MergeCurve& block : blocks) {
        counts.push_back(block.splats);
        left += block.splats;
    }
    for (std::size_t step = 0; step < MergeCurve::kSteps && left > total; ++step) {
        std::size_t offered = 0;
        for (const MergeCurve& block : blocks)
            offered += block.merges[step];
        // Only the last step is taken in part, and then by every block in proportion.
        std::size_t wanted = std::min(offered, left - total);
        left -= wanted;
        for (std::size_t i = 0; i < blocks.size() && offered > 0; ++i) {
            const std::size_t taken = blocks[i].merges[step] * wanted / offered;
            counts[i] -= taken;
            wanted -= taken;
            offered -= blocks[i].merges[step];
        }
    }
    return counts;
}

} // namespace stipple::inline cooking
