#pragma once

#include <stipple/stats.hpp>

#include <cmath>
#include <cstdint>

namespace stipple::viewer {

/// Finds the budget at which a GPU keeps a headset's rate.
class Governor {
public:
    /// A smaller budget would save too little time to be worth it.
    static constexpr std::uint64_t kLeastBudget = 50'000;

    /// `given` is as DetailOptions::budget, and holds while the GPU keeps up. A frame's statistics come `lag`
    /// frames after it.
    Governor(std::uint64_t given, int lag) : given_(given), budget_(given), lag_(lag) {}

    void noteFrame(const FrameStats& stats, double periodSeconds);

    /// Call this when the display's rate may have changed.
    void forgetPeriod() { shortestPeriod_ = INFINITY; }

    std::uint64_t budget() const { return budget_; }

private:
    std::uint64_t given_;
    std::uint64_t budget_;
    int lag_;

    /// A runtime stretches the period of a program that is late, which would hide that it is.
    double shortestPeriod_ = INFINITY;

    /// This many frames that were drawn with an earlier budget have yet to report their statistics.
    int stale_ = 0;

    /// This is the share of its period that the last frame took.
    double lastLoad_ = 0;
};

} // namespace stipple::viewer
