#pragma once

#include <array>
#include <cstdint>
#include <limits>

// A clip is a set of splats that change with time. docs/clips.md explains clips.

namespace stipple {

/// These limit a clip's length in seconds, and a sequence's frame count and frames per second.
inline constexpr double kMaxClipSeconds = 86'400;
inline constexpr std::uint32_t kMaxSequenceFrames = 500'000;
inline constexpr double kMaxFrameRate = 1000;

/// A capture that changes with time. Its own clock runs from 0 to `duration` seconds.
struct Clip {
    double duration = 1;

    /// The clip was captured at this many frames a second. The rate is 30 if its file does not say.
    double frameRate = 30;

    /// A sequence is made of whole frames, each of which stands still until the next.
    bool isSequence = false;

    bool operator==(const Clip&) const = default;
};

/// How one splat of a clip moves and fades. At `d` seconds after `time`:
///
///     position + velocity d + acceleration d^2 + jerk d^3
///     normalise(rotation + spin d)
///     opacity exp(-d^2 / (2 fade^2))
///
/// By default the splat stands still for ever.
struct Motion {
    static constexpr double kForever = std::numeric_limits<double>::infinity();

    double time = 0;

    /// The splat is there from `start` until just before `end`, on the clip's clock.
    double start = -kForever;
    double end = kForever;

    float fade = std::numeric_limits<float>::infinity();
    std::array<float, 3> velocity{};
    std::array<float, 3> acceleration{};
    std::array<float, 3> jerk{};
    std::array<float, 4> spin{};

    bool operator==(const Motion&) const = default;
};

/// Tells which moment of its clip an entity shows: `offset + rate * time`, where `time` is the view's.
struct EntityClock {
    double offset = 0;

    /// A negative rate plays backwards.
    double rate = 1;

    /// Without a loop, the clip's first moment stands before it begins, and its last after it ends.
    bool loops = false;

    bool operator==(const EntityClock&) const = default;
};

} // namespace stipple
