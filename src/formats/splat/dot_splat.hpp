#pragma once

#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"
#include "io/temp_file.hpp"

// The .splat format has 32 bytes a splat, with no header and no SH.

namespace stipple::inline formats {

inline constexpr FormatLimits kDotSplatLimits{.maxShDegree = 0, .maxDc = 0.5F / kShDc};

/// Returns whether the start of a file is mostly records with plausible sizes and unit rotations.
bool looksLikeDotSplat(ByteView head);

std::unique_ptr<SplatReader> openDotSplat(ByteSourcePtr source);

/// The reader must have no origin.
void writeDotSplat(SplatReader& reader, TempFile& file, const Job& job);

} // namespace stipple::inline formats
