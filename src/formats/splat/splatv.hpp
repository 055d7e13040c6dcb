#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple::inline formats {

/// Returns whether a file that starts with `head` is a .splatv.
bool looksLikeSplatv(ByteView head);

std::unique_ptr<SplatReader> openSplatv(const ByteSourcePtr& source, const ReadOptions& options,
                                        const Job& job);

} // namespace stipple::inline formats
