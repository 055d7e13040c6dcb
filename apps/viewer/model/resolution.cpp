#include "viewer/model/resolution.hpp"

#include <algorithm>
#include <utility>

namespace stipple::viewer {
namespace {

/// A larger picture must fit in this share of the target time, or the size would go to and fro.
constexpr double kHeadroom = 0.8;

/// A smaller budget would save too little time to be worth it.
constexpr std::uint64_t kLeastBudget = 20'000;

} // namespace

void Resolution::noteFrame(double scale, double seconds) {
    // One slow frame proves nothing: it may have compiled a shader.
    const double estimate = seconds / (scale * scale);
    const double wholeSeconds = std::min(estimate, std::exchange(lastEstimate_, estimate));
    scale_ = *std::find_if(kScales.begin(), kScales.end() - 1, [&](double each) {
        return wholeSeconds * each * each <= kTargetSeconds * (each > scale_ ? kHeadroom : 1);
    });
}

std::uint64_t Resolution::budget(std::uint64_t whole, std::uint64_t uncut) const {
    const auto cuttable = static_cast<double>(whole - std::min(whole, uncut));
    return uncut + std::max(static_cast<std::uint64_t>(cuttable * scale_ * scale_), kLeastBudget);
}

} // namespace stipple::viewer
