#pragma once

#include <stipple/splats.hpp>

#include <limits>

namespace stipple::inline formats {

/// What an output format can hold. Each writer declares one, and is given only what fits.
struct FormatLimits {
    static constexpr float kAny = std::numeric_limits<float>::infinity();

    int maxShDegree = kMaxShDegree;

    /// Whether it holds lines of text, and with them credits, the origin, up and the filter.
    bool storesComments = false;

    /// Whether other tools too will place the splats at their origin.
    bool placesOrigin = false;

    /// Whether it can tell other tools that splats are antialiased. Without comments, that stands for the
    /// usual filter variance.
    bool flagsAntialiasing = false;

    bool storesLabels = false;
    bool storesEnvironment = false;

    /// Whether it holds further columns, and a PLY's other elements.
    bool storesColumns = false;

    /// Whether the format lays down where the sky is, so that viewers rely on it.
    bool definesUp = false;

    float maxOpacity = 1;

    /// The largest magnitudes of band 0 and of the higher bands.
    float maxDc = kAny;
    float maxSh = kAny;

    /// The limits of a splat's longest axis. That a thin one gets a little thicker does not show.
    float minLogScale = -kAny;
    float maxLogScale = kAny;

    /// The finest step at `position` when all centres span `bounds`. It is null if the format has floats, or
    /// ranges for groups of splats, which its writer makes as small as they need to be.
    double (*positionStep)(const Bounds& bounds, const std::array<float, 3>& position) = nullptr;

    /// Whether it holds splats that move and fade, and whether also the frames of a sequence.
    bool storesMotion = false;
    bool storesSequence = false;

    /// Whether its positions are metres with y down, around a Place or around no place at all.
    bool isEastDownNorth = false;
};

} // namespace stipple::inline formats
