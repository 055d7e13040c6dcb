#include "viewer/model/governor.hpp"

#include <algorithm>
#include <utility>

namespace stipple::viewer {
namespace {

/// The runtime needs the rest of a period to bend the pictures for the lenses. Between the two shares the
/// budget stays as it is, so that detail does not swell and ebb.
constexpr double kMostLoad = 0.8;
constexpr double kAmpleLoad = 0.6;

/// A missed frame is felt at once, and missing detail hardly, so the budget falls fast and climbs slowly.
constexpr double kDeepestCut = 0.5;
constexpr double kClimb = 1.04;

} // namespace

void Governor::noteFrame(const FrameStats& stats, double periodSeconds) {
    shortestPeriod_ = std::min(shortestPeriod_, periodSeconds);
    if (stale_ > 0) {
        --stale_;
        return;
    }
    // One slow frame proves nothing: another program may have had the GPU.
    const double load = stats.gpuMs / 1000 / shortestPeriod_;
    const auto [lighter, heavier] = std::minmax({load, std::exchange(lastLoad_, load)});
    const std::uint64_t inView = std::max(stats.budget.quota + stats.budget.reserved, stats.drawn);
    std::uint64_t budget = budget_;
    if (lighter > kMostLoad) {
        const double share = std::max((kMostLoad + kAmpleLoad) / 2 / lighter, kDeepestCut);
        // Cutting a budget that is above what is in view would change nothing.
        const auto inForce = static_cast<double>(budget_ == given_ ? inView : std::min(budget_, inView));
        budget = std::max(static_cast<std::uint64_t>(inForce * share), kLeastBudget);
    } else if (heavier < kAmpleLoad) {
        // A budget that is far from full holds nothing back.
        budget =
            inView < budget_ / 2 ? given_ : static_cast<std::uint64_t>(static_cast<double>(budget_) * kClimb);
    }
    if (given_ > 0)
        budget = std::min(budget, given_);
    if (std::exchange(budget_, budget) != budget)
        stale_ = lag_;
}

} // namespace stipple::viewer
