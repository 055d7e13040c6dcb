#pragma once

#include "cook/block_store.hpp"

#include <deque>
#include <functional>

namespace stipple::inline cooking {

/// Hands out one batch for each block of a store, in order, making several in parallel when it runs out.
class StoreReader : public SplatReader {
public:
    using MakeBatch = std::function<Splats(const BlockStore& store, std::size_t block)>;

    /// The batches hold `count` splats in all, and making one takes `bytesPerSplat` for each splat of its
    /// block.
    StoreReader(std::unique_ptr<BlockStore> store, std::uint64_t count, std::size_t bytesPerSplat,
                MakeBatch makeBatch);

    const StreamHeader& header() const override { return header_; }
    bool read(Splats& batch) override;

private:
    std::unique_ptr<BlockStore> store_;
    StreamHeader header_;
    std::size_t blocksAtOnce_;
    MakeBatch makeBatch_;
    std::size_t nextBlock_ = 0;
    std::deque<Splats> ready_;
};

} // namespace stipple::inline cooking
