#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

// This header reads the .rad format of the Spark renderer.

namespace stipple::inline formats {

/// Holds one chunk in memory at a time. Of a tree it reads the splats without children, which are the capture
/// itself. Opening visits the header of every chunk, so the count is exact.
std::unique_ptr<SplatReader> openRad(const ByteSourcePtr& source, const ReadOptions& options, const Job& job);

} // namespace stipple::inline formats
