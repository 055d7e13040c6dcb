#pragma once

#include "formats/ply/header.hpp"
#include "io/temp_file.hpp"

// PlayCanvas's compressed PLY: four words a splat, quantised within the ranges of its chunk.

namespace stipple::inline formats {

inline constexpr std::size_t kCompressedPlyChunkSize = 256;

/// x and z have one bit more than y, so a chunk may be twice as long along them.
inline constexpr std::array<float, 3> kCompressedPlyAxisWeights{0.5F, 1, 0.5F};

bool isCompressedPly(const PlyHeader& header);

std::unique_ptr<SplatReader> openCompressedPly(ByteSourcePtr source, const PlyHeader& header,
                                               const ReadOptions& options);

/// Keeps the order, in which each chunk should be compact. The reader's `maxCount` must be exact, and its SH
/// degree at most 3.
void writeCompressedPly(SplatReader& reader, TempFile& file, const Job& job);

} // namespace stipple::inline formats
