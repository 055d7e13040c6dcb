#pragma once

#include "formats/untoldgs/codec.hpp"
#include "io/temp_file.hpp"

#include <deque>
#include <memory>

namespace stipple::inline formats::untoldgs {

/// Holds a chunk at each level, finest first. A coarse level that it lacks is left empty.
using ChunkLevels = std::array<Chunk, 1 + kMaxCoarseLevels>;

/// The depths of all leaves, from first to last, spell out the shape of the tree.
struct Leaf {
    int depth = 0;
    float geometricError = 0;
    std::vector<ChunkLevels> chunks;
};

/// Lays chunks out in a file as they come. Only their entries stay in memory.
class Writer {
public:
    /// A tree this deep has at most kMaxNodes. Deeper leaves are joined into their ancestor at this depth,
    /// so the trees of tiers that share a shape still share it afterwards.
    static constexpr int kMaxDepth = 15;

    /// Of `header`, the counts, offsets and centre box are ignored, and so are the flags for SH and coarse
    /// levels. Room is left for the index and tree of the size expected; a larger one costs a copy.
    Writer(TempFile& file, const Header& header, std::size_t expectedChunks, std::size_t expectedNodes);

    void add(const Leaf& leaf);

    std::uint64_t splatsAt(std::size_t level) const { return levels_[level].splats; }

    /// Completes the file, and returns its header. The asset box grows as needed to hold the centres.
    Header finish(const Box& assetBox, float meanSquaredSplatExtent);

private:
    struct LeafEntry {
        int depth = 0;
        float geometricError = 0;
        std::uint32_t chunkCount = 0;
    };

    struct Level {
        std::deque<ChunkEntry> entries; ///< Their offsets count from the start of the level's payloads.
        std::uint64_t bytes = 0;
        std::uint64_t splats = 0;
        Bytes unwritten;
        std::unique_ptr<TempFile> waiting; ///< Coarse records wait here until their place is known.
    };

    void makeRoomFor(std::size_t chunks, std::size_t nodes);
    void noteLeaf(const Leaf& leaf);
    void flush(std::size_t number);
    void addNode(std::vector<Node>& nodes, int depth, std::uint32_t firstChunk);
    void writeEntries(std::uint64_t offset, const Level& level, std::uint64_t payloadOffset);
    void writeCoarseSection();

    TempFile& file_;
    Header header_;
    std::vector<Level> levels_;
    std::deque<LeafEntry> leaves_;

    /// Deeper leaves that were joined into the last of `leaves_` fill this share of it. It is 0 once that
    /// leaf is whole.
    double joinedShare_ = 0;
};

} // namespace stipple::inline formats::untoldgs
