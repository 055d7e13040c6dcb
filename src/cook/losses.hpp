#pragma once

#include "formats/splat_reader.hpp"

#include <limits>

namespace stipple::inline cooking {

/// What an output format can hold.
struct FormatLimits {
    static constexpr float kAny = std::numeric_limits<float>::infinity();

    int maxShDegree = kMaxShDegree;
    bool storesOrigin = false;
    bool storesAntialiasing = true;
    bool storesLabels = false;
    float maxOpacity = 1;

    /// The largest magnitudes of band 0 and of the higher bands.
    float maxDc = kAny;
    float maxSh = kAny;

    /// Of a splat's longest axis. That a thin one gets a little thicker does not show.
    float minLogScale = -kAny;
    float maxLogScale = kAny;
};

/// Drops the SH bands and the origin that the format has no place for. Warns of that, and of what its writer
/// is going to clamp or leave out.
std::unique_ptr<SplatReader> fittedTo(const FormatLimits& limits, std::unique_ptr<SplatReader> reader,
                                      const Job& job);

} // namespace stipple::inline cooking
