#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple::inline formats {

/// Reads the tree of a .stipple as it is cut at one level, or its root if it has fewer. The environment is in
/// the header's capture.
std::unique_ptr<SplatReader> openDotStipple(const ByteSourcePtr& source, const ReadOptions& options,
                                            const Job& job);

} // namespace stipple::inline formats
