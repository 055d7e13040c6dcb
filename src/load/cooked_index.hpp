#pragma once

#include "formats/untoldgs/layout.hpp"
#include "io/byte_source.hpp"
#include "load/chunk_source.hpp"

// What the index of a .untoldgs file tells of it, whether it is loaded whole or paged.

namespace stipple::inline loading {

/// From the header alone.
AssetFacts cookedFacts(const ByteSource& bytes, int maxShDegree);

/// Throws unless the ranges of all chunks are finite and ordered.
void checkChunkRanges(const untoldgs::Index& index, const std::string& name);

LevelCounts countsOf(const untoldgs::Index& index, std::size_t chunk);
ChunkShape shapeOf(const untoldgs::Index& index, std::size_t chunk);

/// Reads a megabyte or two at most.
std::vector<SampledSplat> sampleCooked(const untoldgs::Index& index, const ByteSource& bytes);

} // namespace stipple::inline loading
