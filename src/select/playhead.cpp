#include "select/playhead.hpp"

namespace stipple::inline select {
namespace {

/// A clip that has stood for this long is paused. The pace is also a mean over this time.
constexpr double kPauseSeconds = 0.25;

/// Beyond these paces the look-ahead would be too short to be of use, or too long to afford.
constexpr double kSlowestPace = 1.0 / 8;
constexpr double kFastestPace = 8;

} // namespace

void Playhead::moveTo(const Instant& instant, double now) {
    const double waited = now - movedAt_;
    if (waited > kPauseSeconds) {
        isRunning_ = false;
        pace_ = std::copysign(1.0, pace_);
    }
    if (instant == instant_)
        return;
    const double step = instant.seconds() - instant_.seconds();
    // A seek, or the jump at the end of a loop, says nothing of the pace.
    const bool isJump =
        std::abs(step) > std::min(kPauseSeconds + kFastestPace * waited, secondsOf(clip_.length()) / 2);
    if (!isJump && waited <= kPauseSeconds) {
        pace_ += (step - pace_ * waited) / kPauseSeconds;
        isRunning_ = true;
    }
    instant_ = instant;
    movedAt_ = now;
}

Showing Playhead::showingOf(const Period& period) const {
    const double ticksPerSecond = kTicksPerSecond * std::clamp(std::abs(pace_), kSlowestPace, kFastestPace);
    const auto seconds = [&](double ticks) { return static_cast<float>(ticks / ticksPerSecond); };
    const Period own = overlapOf(period, clip_);
    const double now = instant_.tick;
    if (own.contains(instant_.tick)) {
        if (!isRunning_ || own == clip_)
            return {};
        return {0, seconds(pace_ < 0 ? now + 1 - own.start : own.end - now), true};
    }
    const double ahead = pace_ < 0 ? now + 1 - own.end : own.start - now;
    return {seconds(ahead > 0 ? ahead : ahead + clip_.length()), seconds(own.length()), isRunning_};
}

} // namespace stipple::inline select
