#pragma once

#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"
#include "io/output_set.hpp"
#include "io/zip.hpp"

namespace stipple::inline formats {

/// A SOG is encoded and decoded whole. Larger scenes are for Streamed SOG.
inline constexpr std::uint64_t kMaxSogSplats = std::uint64_t{1} << 25;

struct SogOptions {
    /// The version is 2 or 3. Version 2 holds opacity up to 1 and SH up to degree 3; the rest is dropped.
    int version = 2;

    /// The comments come from commentsOf(). Viewers of version 2 pass over them.
    std::vector<std::string> comments;
};

/// Positions have 16 bits across the logarithm of their range, so the step grows away from zero.
double sogStep(const Bounds& bounds, const std::array<float, 3>& position);

FormatLimits sogLimits(int version);

/// Returns the images of a SOG and, last, its meta.json. Takes 1 to kMaxSogSplats splats, ignores their
/// origin, and keeps their order: the images are smallest if that is `curveOrder`. The result is the same at
/// any thread count.
std::vector<NamedBytes> encodeSog(const Splats& splats, const SogOptions& options, const Job& job);

/// Writes a bundle if `path` ends in ".sog", and otherwise the index there with the images beside it.
void writeSog(SplatReader& reader, OutputSet& outputs, const std::string& path, int version, const Job& job);

} // namespace stipple::inline formats
