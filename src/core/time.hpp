#pragma once

#include <stipple/clip.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

// A clip's clock counts whole ticks. Every part of the program then agrees on which frame a moment falls in,
// and the last hour of a clip is as precise as the first.

namespace stipple::inline core {

using Tick = std::uint32_t;

/// The usual frame rates divide this rate, and a day of ticks fits in 32 bits.
inline constexpr double kTicksPerSecond = 48'000;

inline constexpr Tick kLastTick = UINT32_MAX;

/// A view's time in seconds, and an EntityClock's offset and rate, lie within this of zero, so that their
/// product is finite.
inline constexpr double kLatestTime = 1e12;

/// A time that rounding has left just short of a tick counts as that tick.
inline Tick tickOf(double seconds) {
    return static_cast<Tick>(std::clamp(seconds * kTicksPerSecond + 1e-4, 0.0, double{kLastTick}));
}

inline double secondsOf(Tick tick) {
    return tick / kTicksPerSecond;
}

/// A period holds the ticks from `start` until just before `end`. By default it is all time.
struct Period {
    Tick start = 0;
    Tick end = kLastTick;

    bool contains(Tick tick) const { return tick >= start && tick < end; }
    bool contains(const Period& other) const { return other.start >= start && other.end <= end; }
    bool empty() const { return start >= end; }
    Tick length() const { return empty() ? 0 : end - start; }

    auto operator<=>(const Period&) const = default;
};

inline Period joined(const Period& a, const Period& b) {
    return {std::min(a.start, b.start), std::max(a.end, b.end)};
}

inline Period overlapOf(const Period& a, const Period& b) {
    return {std::max(a.start, b.start), std::min(a.end, b.end)};
}

inline Period periodOf(const Clip& clip) {
    return {0, std::max<Tick>(tickOf(clip.duration), 1)};
}

inline Period periodOfFrame(std::uint64_t frame, double frameRate) {
    return {tickOf(static_cast<double>(frame) / frameRate),
            tickOf(static_cast<double>(frame + 1) / frameRate)};
}

/// A time within a clip.
struct Instant {
    Tick tick = 0;

    /// The instant lies this fraction of a tick, from 0 to 1, after `tick`.
    float fraction = 0;

    double seconds() const { return (tick + double{fraction}) / kTicksPerSecond; }

    bool operator==(const Instant&) const = default;
};

/// A time outside the clip gives its nearer end.
inline Instant instantOf(const Clip& clip, double seconds) {
    const Tick tick = std::min(tickOf(seconds), periodOf(clip).end - 1);
    return {tick, static_cast<float>(std::clamp(seconds * kTicksPerSecond - tick, 0.0, 1.0))};
}

/// Returns the seconds of its clip that an entity shows at a view's `time`.
inline double clipSecondsOf(const EntityClock& clock, const Clip& clip, double time) {
    const double seconds = clock.offset + clock.rate * time;
    // The margin keeps a time that is a whole number of loops, but for rounding, at the start.
    return clock.loops ? seconds - std::floor(seconds / clip.duration + 1e-12) * clip.duration : seconds;
}

} // namespace stipple::inline core
