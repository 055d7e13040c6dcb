#include "render/tallies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace stipple::inline render {
namespace {

using namespace shader;

double capFromBits(std::uint64_t bits) {
    // The shaders' stand-in for infinity overflows to a true infinity here.
    return std::exp2(static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(bits))));
}

void readSolution(BudgetStats& budget, const Tallies& tallies, const Frame& frame) {
    budget.requested = tallies[kRoughTotals + kTrials - 1];
    const double cap = capFromBits(tallies[kSolution]);
    const double target = capFromBits(tallies[kSolution] >> 32);
    const std::uint64_t steady = std::uint64_t{frame.budget} * 98 / 100;
    budget.grant = std::isinf(target) ? budget.requested : steady - std::min(steady, budget.reserved);
    if (frame.rule == kUniformly) {
        budget.scale = std::min(cap, 1.0);
        budget.targetScale = std::min(target, 1.0);
    } else {
        budget.density = cap;
        budget.targetDensity = target;
    }
    for (std::size_t bin = 0; bin < kDensityBins; ++bin) {
        budget.splatsByDensity[bin] = tallies[kDensityHistogram + bin];
        if (budget.splatsByDensity[bin] > 0)
            budget.fullDensity = std::exp2(static_cast<double>(bin + 1) / 2 - 2);
    }
}

OverdrawStats overdrawOf(const Tallies& tallies, const Frame& frame) {
    const double pixels = static_cast<double>(frame.eyeCount) * frame.imageSize.x * frame.imageSize.y;
    return {.evaluated = static_cast<double>(tallies[kEvaluatedSamples]) / pixels,
            .blended = static_cast<double>(tallies[kBlendedSamples]) / pixels,
            .pairs = pairsIn(tallies)};
}

} // namespace

FrameStats statsOf(const Tallies& tallies, const Frame& frame) {
    const std::uint64_t quota = tallies[kWantedSlots] - tallies[kReservedSplats];
    FrameStats stats{.drawn = tallies[kDrawnSplats] + tallies[kDrawnSplats + 1],
                     .overflow = tallies[kDroppedSplats] + tallies[kWantedSlots] - tallies[kUsedSlots],
                     .budget = {.requested = quota,
                                .reserved = tallies[kReservedSplats],
                                .grant = quota,
                                .quota = quota,
                                .testedChunks = frame.candidateCount,
                                .visibleChunks = tallies[kVisibleChunks],
                                .coarseChunks = tallies[kCoarseChunks],
                                .coarseSplats = tallies[kCoarseSplats],
                                .fadingSplats = tallies[kFadingSplats]}};
    if ((frame.flags & kTallySamples) != 0)
        stats.overdraw = overdrawOf(tallies, frame);
    if ((frame.flags & kChooseDetail) == 0 || frame.candidateCount == 0)
        return stats;

    BudgetStats& budget = stats.budget;
    readSolution(budget, tallies, frame);
    const bool visibilityMayMatter =
        (frame.flags & kWeighVisibility) != 0 && !std::isinf(budget.targetDensity);
    stats.settled = tallies[kUnsettledChunks] == 0 && budget.density == budget.targetDensity &&
                    budget.scale == budget.targetScale &&
                    (!visibilityMayMatter || (frame.flags & kKeepVisibility) != 0);
    return stats;
}

} // namespace stipple::inline render

namespace stipple {

std::string FrameStats::profileLine() const {
    const double fill =
        budget.grant > 0 ? static_cast<double>(budget.quota) / static_cast<double>(budget.grant) : 0;
    std::string line = fmt::format(
        "budget={} requested={} reserved={} quota={} scale={:.4g} targetScale={:.4g} density={:.5g} "
        "targetDensity={:.5g} visibleChunks={} fill={:.3f} coarseChunks={} coarseSplats={} "
        "fading={} drawn={} overflow={} selectMs={:.3f} cpuMs={:.3f} gpuMs={:.3f}",
        budget.capacity, budget.requested, budget.reserved, budget.quota, budget.scale, budget.targetScale,
        budget.density, budget.targetDensity, budget.visibleChunks, fill, budget.coarseChunks,
        budget.coarseSplats, budget.fadingSplats, drawn, overflow, selectMs, cpuMs, gpuMs);
    if (streaming.fetches > 0)
        line += fmt::format(
            " capacity={} held={} short={} pending={} denied={} failed={} fetches={} evicted={}",
            streaming.capacity, streaming.heldBytes, streaming.shortParts, streaming.pendingBytes,
            streaming.deniedBytes, streaming.failedParts, streaming.fetches, streaming.evictedBytes);
    return line;
}

} // namespace stipple
