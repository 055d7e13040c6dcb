#pragma once

#include "core/job.hpp"
#include "formats/untoldgs/writer.hpp"

namespace stipple::inline cooking {

/// Returns how many splats to put in a chunk of this capacity and degree. The count may be below the
/// capacity, since it is chosen to leave least of the chunk's last page empty.
std::size_t chunkSizeFor(std::uint32_t capacity, int shDegree);

/// A cooked chunk comes with what the header needs to know of its splats.
struct CookedChunk {
    untoldgs::ChunkLevels levels;
    untoldgs::Box assetBox = untoldgs::Box::empty();
    double sumOfSquaredExtents = 0;
};

/// Fits the splats to the format, orders and encodes them, and merges them into the coarse levels that the
/// header names.
CookedChunk cookChunk(Splats splats, const untoldgs::Header::Coarse& coarse, const Job& job);

} // namespace stipple::inline cooking
