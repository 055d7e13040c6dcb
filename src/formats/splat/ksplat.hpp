#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

// This header reads the .ksplat format of the GaussianSplats3D viewer.

namespace stipple::inline formats {

/// Returns whether a file starts with a known version and counts that agree.
bool looksLikeKsplat(ByteView head);

std::unique_ptr<SplatReader> openKsplat(const ByteSourcePtr& source, const ReadOptions& options,
                                        const Job& job);

} // namespace stipple::inline formats
