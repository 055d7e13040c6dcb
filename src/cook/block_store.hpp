#pragma once

#include "cook/packing.hpp"
#include "cook/partition.hpp"
#include "cook/workspace.hpp"
#include "io/temp_file.hpp"

#include <memory>

namespace stipple::inline cooking {

/// A block is large enough that the short chunk at its end wastes little, and that merges seldom meet its
/// border.
inline constexpr std::size_t kBlockSplats = 1 << 17;

/// Regroups a stream of splats of any length into blocks that are compact in space and small enough to work
/// on. The blocks, and the order within them, follow from the splats alone: the workspace decides only which
/// of them wait on disk. The store itself takes up to two thirds of the workspace's memory.
class BlockStore {
public:
    /// A region is a node of the k-d tree whose leaves are the blocks.
    struct Region {
        std::size_t firstBlock = 0;
        std::size_t blockCount = 1;
        std::array<std::uint32_t, 2> children{}; ///< A single block names itself twice.
        SplitPlane plane;
    };

    /// Drains `reader`. Blocks have roughly from half of `blockSplats` to all of it. None is empty, unless
    /// the whole store is.
    BlockStore(SplatReader& reader, Precision precision, std::size_t blockSplats, const Workspace& workspace,
               const Job& job);

    /// The header's `maxCount` is exact.
    const StreamHeader& header() const { return header_; }

    const Packing& packing() const { return packing_; }

    /// The root comes first.
    const std::vector<Region>& regions() const { return regions_; }

    std::size_t blockCount() const { return regions_[0].blockCount; }

    /// Returns the number of splats in all the blocks before `block`, which may be blockCount().
    std::uint64_t splatsBefore(std::size_t block) const { return splatsBefore_[block]; }

    std::uint64_t splatsIn(const Region& region) const {
        return splatsBefore(region.firstBlock + region.blockCount) - splatsBefore(region.firstBlock);
    }

    /// Returns a point amid the block's splats.
    const std::array<float, 3>& middleOfBlock(std::size_t block) const { return middles_[block]; }

    /// Returns the centres of a few thousand splats, from all over the stream.
    const std::vector<Vec3>& evenSample() const { return evenSample_; }

    /// Returns how many blocks to work on at once, if the work takes `bytesPerSplat` for each splat.
    std::size_t blocksAtOnce(std::size_t bytesPerSplat) const;

    /// Returns the block's records, in the order they were read. Any number of threads may call it.
    Bytes readBlock(std::size_t block) const;

    /// Gives back the disk space of the blocks before this one, which must not be read again.
    void discardBefore(std::size_t block);

private:
    /// A run is a stretch of the stream that can be sorted in memory.
    struct Run {
        std::unique_ptr<std::uint8_t[]> records; ///< It is null if the run is in the spill file.
        std::uint64_t firstSplat = 0;
        std::size_t size = 0;

        /// The order lists the records' numbers, block by block. Spilled records are moved into this order
        /// instead.
        std::vector<std::uint32_t> order;

        /// Each block has its start in `order` here, and a last entry marks the end.
        std::vector<std::uint32_t> blockStarts;
    };

    void drain(SplatReader& reader, const Job& job);
    void add(const Splats& batch, std::size_t runSplats);
    std::uint32_t addRegion(std::span<IndexedPoint> samples, std::size_t firstBlock, std::size_t blockCount);
    void findBlocks(const std::uint8_t* records, std::uint64_t firstSplat,
                    std::span<std::uint32_t> blocks) const;
    void orderByBlock(Run& run, const std::uint8_t* records) const;
    void sortSpilled(Run& run, Bytes& records);
    std::uint64_t spillOffset(const Run& run, std::size_t record) const;

    StreamHeader header_;
    Packing packing_;
    std::size_t blockSplats_;
    Workspace workspace_;

    std::vector<Run> runs_;
    std::unique_ptr<TempFile> spill_;
    std::uint64_t firstSpilledSplat_ = 0;
    std::uint64_t count_ = 0;
    std::vector<IndexedPoint> samples_;
    std::vector<Vec3> evenSample_;

    std::vector<Region> regions_;
    std::vector<std::array<float, 3>> middles_;
    std::vector<std::uint64_t> splatsBefore_;
};

} // namespace stipple::inline cooking
