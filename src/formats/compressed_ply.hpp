#pragma once

#include "formats/ply_header.hpp"
#include "io/temp_file.hpp"

// PlayCanvas's compressed PLY: four words a splat, quantised within the ranges of its chunk.

namespace stipple {

inline constexpr std::size_t kCompressedPlyChunkSize = 256;

bool isCompressedPly(const PlyHeader& header);

std::unique_ptr<SplatReader> openCompressedPly(ByteSourcePtr source, const PlyHeader& header,
                                               const ReadOptions& options);

/// Keeps the order, in which each chunk should be compact. The reader's `maxCount` must be exact, and its SH
/// degree at most 3.
void writeCompressedPly(SplatReader& reader, TempFile& file, const Job& job);

} // namespace stipple
