#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"

namespace stipple {

/// The splats at each level: the fine ones, then each coarse level.
std::vector<std::uint64_t> untoldgsLevels(const ByteSource& source);

/// Reads one level, and verifies each chunk's checksum on the way.
std::unique_ptr<SplatReader> openUntoldgs(ByteSourcePtr source, const ReadOptions& options);

} // namespace stipple
