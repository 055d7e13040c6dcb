#pragma once

#include "core/job.hpp"

#include <stipple/splats.hpp>

#include <cstdint>
#include <vector>

namespace stipple::inline formats {

inline constexpr std::size_t kMaxShPaletteEntries = 65536;

/// A palette grows until colours are off by no more than this, as a root mean square over all directions and
/// splats, the fainter and smaller counting less.
inline constexpr double kShPaletteColourError = 4.9 / 255;

struct ShPalette {
    /// Each entry is laid out as a splat's SH.
    std::vector<float> entries;

    /// Each splat's label is the number of its entry.
    std::vector<std::uint16_t> labels;

    /// The error is that of one coefficient.
    double rmsError = 0;
};

/// Clusters the SH bands 1 to `degree` of one or more splats. The result is the same at any thread count.
ShPalette findShPalette(const Splats& splats, int degree, const Job& job);

} // namespace stipple::inline formats
