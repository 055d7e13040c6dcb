#pragma once

#include <stipple/splats.hpp>

#include <limits>

namespace stipple::inline formats {

/// The limits say what an output format can hold. Each writer declares one, and is given only what fits.
struct FormatLimits {
    static constexpr float kAny = std::numeric_limits<float>::infinity();

    int maxShDegree = kMaxShDegree;

    /// The format holds lines of text, and with them credits, the origin, up and the filter.
    bool storesComments = false;

    /// Other tools too will place the splats at their origin.
    bool placesOrigin = false;

    /// The format can tell other tools that splats are antialiased. Without comments, that stands for the
    /// usual filter variance.
    bool flagsAntialiasing = false;

    bool storesLabels = false;
    bool storesEnvironment = false;

    /// The format holds further columns, and a PLY's other elements.
    bool storesColumns = false;

    /// The format lays down where the sky is, so that viewers rely on it.
    bool definesUp = false;

    float maxOpacity = 1;

    /// Band 0 and the higher bands may have at most these magnitudes.
    float maxDc = kAny;
    float maxSh = kAny;

    /// The limits apply to a splat's longest axis, since it does not show if a thin axis gets a little
    /// thicker.
    float minLogScale = -kAny;
    float maxLogScale = kAny;

    /// The function returns the finest step at `position` when all centres span `bounds`. It is null if the
    /// format has floats, or ranges for groups of splats, which its writer makes as small as they need to be.
    double (*positionStep)(const Bounds& bounds, const std::array<float, 3>& position) = nullptr;

    /// The format holds splats that move and fade, and with the second flag the frames of a sequence too.
    bool storesMotion = false;
    bool storesSequence = false;

    /// The format's positions are metres with y down, around a Place or around no place at all.
    bool isEastDownNorth = false;
};

} // namespace stipple::inline formats
