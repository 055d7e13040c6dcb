#pragma once

#include "cook/partition.hpp"

#include <vector>

namespace stipple::inline cooking {

/// The indices of a chunk's points, rising.
using ChunkMembers = std::vector<std::uint32_t>;

/// A binary tree with a few chunks in each leaf.
struct ChunkPartition {
    static constexpr std::size_t kMaxLeafChunks = 8;

    std::size_t pointCount = 0;
    std::vector<ChunkPartition> children; ///< Two, or none in a leaf.
    std::vector<ChunkMembers> chunks;     ///< In a leaf only.

    /// Those of every leaf, in order.
    std::vector<ChunkMembers> allChunks() &&;
};

/// Cuts points, of which there must be some, into compact chunks of at most `chunkSize`. Nearly all are full.
/// Points that would stretch a chunk far beyond the rest of it are put in chunks of their own.
ChunkPartition cutIntoChunks(std::vector<IndexedPoint> points, std::size_t chunkSize);

} // namespace stipple::inline cooking
