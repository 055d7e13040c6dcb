#pragma once

#include "core/time.hpp"

namespace stipple::inline select {

/// A clip's coarsest nodes, and its detail, are fetched this many wall-clock seconds ahead.
inline constexpr float kCoarseSecondsAhead = 4;
inline constexpr float kDetailSecondsAhead = 1;

/// A Showing says when a node is on screen, in wall-clock seconds. The default is from now on, for ever.
struct Showing {
    float dueIn = 0;
    float lasts = INFINITY;

    /// Whether the clip is running, so that the node is of no use if it comes too late.
    bool expires = false;

    bool operator==(const Showing&) const = default;
};

/// Follows the moments of one clip that a view asks for, and foresees the next. An application only sets a
/// time, so whether it plays, which way and how fast are all read from that.
class Playhead {
public:
    /// `now` is the wall-clock time in seconds.
    Playhead(const Period& clip, const Instant& instant, double now)
        : clip_(clip), instant_(instant), movedAt_(now) {}

    void moveTo(const Instant& instant, double now);

    const Instant& instant() const { return instant_; }
    bool isRunning() const { return isRunning_; }

    /// Returns when a period is next on show, if the clip plays on and then starts over.
    Showing showingOf(const Period& period) const;

private:
    Period clip_;
    Instant instant_;
    double movedAt_;

    /// The clip advances by this many of its own seconds in each wall-clock second.
    double pace_ = 1;
    bool isRunning_ = false;
};

} // namespace stipple::inline select
