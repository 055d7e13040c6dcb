#pragma once

#include "formats/format_limits.hpp"
#include "formats/ply/header.hpp"
#include "io/temp_file.hpp"

// PlayCanvas's compressed PLY has four words a splat, quantised within the ranges of its chunk.

namespace stipple::inline formats {

inline constexpr std::size_t kCompressedPlyChunkSize = 256;

/// x and z have one bit more than y, so a chunk may be twice as long along them.
inline constexpr std::array<float, 3> kCompressedPlyAxisWeights{0.5F, 1, 0.5F};

inline constexpr FormatLimits kCompressedPlyLimits{
    .maxShDegree = 3, .storesComments = true, .flagsAntialiasing = true, .maxSh = 4};

bool isCompressedPly(const PlyHeader& header);

std::unique_ptr<SplatReader> openCompressedPly(ByteSourcePtr source, const PlyHeader& header,
                                               const ReadOptions& options);

/// Cuts each batch into chunks, which should be compact. The format has no short chunk but the last, so any
/// other is filled up with transparent splats, which the reader leaves out again. The reader's `maxCount`
/// must be exact.
void writeCompressedPly(SplatReader& reader, TempFile& file, const Job& job);

} // namespace stipple::inline formats
