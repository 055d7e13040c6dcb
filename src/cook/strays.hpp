#pragma once

#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// Serves formats that round positions within the box of each chunk of `chunkSize` splats. `ordered` has
/// compact runs of that size. Where a far floater would cost the rest of its run their precision, it moves to
/// a later chunk. Each batch of the result is whole chunks, of which the last may be short.
std::unique_ptr<SplatReader> withStraysApart(std::unique_ptr<SplatReader> ordered, std::size_t chunkSize,
                                             const Job& job);

} // namespace stipple::inline cooking
