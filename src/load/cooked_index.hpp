#pragma once

#include "formats/untoldgs/layout.hpp"
#include "io/byte_source.hpp"
#include "load/chunk_source.hpp"

// These functions read what the index of a .untoldgs file tells, whether the file is loaded whole or paged.

namespace stipple::inline loading {

/// Reads the facts from the header alone.
AssetFacts cookedFacts(const ByteSource& bytes, int maxShDegree);

LevelCounts countsOf(const untoldgs::Index& index, std::size_t chunk);

/// The shapes of the chunks in an index, which must outlive this.
class CookedShapes {
public:
    /// Throws unless the ranges of all chunks are finite and ordered. `finestCount` is as for openChunks().
    CookedShapes(const untoldgs::Index& index, std::uint64_t finestCount, const std::string& name);

    ChunkShape of(std::size_t chunk) const;

private:
    Region regionOf(std::size_t chunk) const;

    const untoldgs::Index& index_;

    /// Each splat of this file stands for this many splats of the finest tier.
    double thinning_ = 1;

    TrainingPixels trainingPixels_;
};

/// Reads a megabyte or two at most.
std::vector<Surfel> sampleCooked(const untoldgs::Index& index, const ByteSource& bytes);

} // namespace stipple::inline loading
