#pragma once

#include "cook/partition.hpp"

#include <vector>

namespace stipple::inline cooking {

/// A chunk lists the indices of its points in rising order.
using ChunkMembers = std::vector<std::uint32_t>;

/// A partition is a binary tree with a few chunks in each leaf.
struct ChunkPartition {
    static constexpr std::size_t kMaxLeafChunks = 8;

    std::size_t pointCount = 0;
    std::vector<ChunkPartition> children; ///< A node has two, and a leaf none.
    std::vector<ChunkMembers> chunks;     ///< Only a leaf has chunks.

    /// Returns the chunks of every leaf, in order.
    std::vector<ChunkMembers> allChunks() &&;
};

/// Cuts points, of which there must be some, into compact chunks of at most `chunkSize`. Nearly all are full.
/// Points that would stretch a chunk far beyond the rest of it are put in chunks of their own.
ChunkPartition cutIntoChunks(std::vector<IndexedPoint> points, std::size_t chunkSize);

} // namespace stipple::inline cooking
