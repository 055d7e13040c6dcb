#include "cook/tier_plan.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline cooking {
namespace {

constexpr std::uint64_t kMaxStepRatio = 4;
constexpr std::uint64_t kMaxSourceRatio = 8;

/// The smaller part of a region gets at least 1 in this many of its splats. That part is most often the
/// strays of the other, which lie too far apart to merge well.
constexpr std::uint64_t kSmallPartDivisor = 16;

/// A region of this many chunks loses little by being shared out in whole ones, and then wastes no pages.
constexpr std::uint64_t kMinChunksToRound = 8;

std::uint64_t shareOf(std::uint64_t splats, double fraction) {
    // Without the nudge, a tenth of 30 would round up to 4.
    const double share = std::ceil(static_cast<double>(splats) * fraction * (1 - 1e-15));
    return std::max<std::uint64_t>(static_cast<std::uint64_t>(share), 1);
}

} // namespace

std::size_t TierPlan::sourceOf(std::size_t step) const {
    std::size_t source = step - 1;
    while (effort >= 2 && source > 0 && counts[source - 1] <= kMaxSourceRatio * counts[step])
        --source;
    return source;
}

TierPlan planTiers(std::uint64_t splats, const CookOptions& options, std::size_t chunkSize) {
    std::vector<double> fractions = options.tierFractions;
    if (fractions.empty()) {
        fractions = {1};
        while (options.tiers > 0 ? std::ssize(fractions) < options.tiers
                                 : shareOf(splats, fractions.back()) > chunkSize)
            fractions.push_back(fractions.back() / 2);
    }
    TierPlan plan{.effort = options.effort};
    for (const double fraction : fractions) {
        const std::uint64_t count = shareOf(splats, fraction);
        while (!plan.counts.empty() && plan.counts.back() > kMaxStepRatio * count)
            plan.counts.push_back((plan.counts.back() + kMaxStepRatio - 1) / kMaxStepRatio);
        plan.stepOfTier.push_back(plan.counts.size());
        plan.counts.push_back(count);
    }
    return plan;
}

std::array<std::vector<std::uint64_t>, 2> shareSteps(std::span<const std::uint64_t> counts,
                                                     const std::array<std::uint64_t, 2>& sizes,
                                                     std::size_t chunkSize) {
    std::array<std::vector<std::uint64_t>, 2> parts{{{sizes[0]}, {sizes[1]}}};
    std::vector<std::uint64_t>& lesser = parts[sizes[1] < sizes[0]];
    std::vector<std::uint64_t>& greater = parts[sizes[1] >= sizes[0]];
    const double fraction = static_cast<double>(lesser[0]) / static_cast<double>(counts[0]);
    for (const std::uint64_t count : counts.subspan(1)) {
        std::uint64_t share = std::max(shareOf(count, fraction), count / kSmallPartDivisor);
        if (count >= kMinChunksToRound * chunkSize)
            share = std::max<std::uint64_t>((share + chunkSize / 2) / chunkSize, 1) * chunkSize;
        share = std::clamp(share, count - std::min(count - 1, greater.back()),
                           std::min(count - 1, lesser.back()));
        lesser.push_back(share);
        greater.push_back(count - share);
    }
    return parts;
}

} // namespace stipple::inline cooking
