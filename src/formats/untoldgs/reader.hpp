#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple::inline formats {

/// Reads the fine splats or a coarse level (the coarsest, if there are not so many), and verifies each
/// chunk's checksum on the way.
std::unique_ptr<SplatReader> openUntoldgs(const ByteSourcePtr& source, const ReadOptions& options,
                                          const Job& job);

} // namespace stipple::inline formats
