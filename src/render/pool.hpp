#pragma once

#include "core/ledger.hpp"
#include "core/range_allocator.hpp"
#include "gpu/buffer.hpp"
#include "gpu/commands.hpp"
#include "gpu/device.hpp"

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace stipple::inline render {

/// The pool is the GPU memory that holds the splats of all assets. Shaders reach it by address, so it can
/// span any number of buffers and no buffer limit caps a scene. Any thread may use it.
///
/// What is streamed lies in blocks of its own, the cache, so that whole blocks can be given back.
class Pool {
    enum class Use { lasting, cache, closed };

    struct Block {
        Pool& pool;
        Ledger::Charge charge;
        gpu::Buffer buffer;
        RangeAllocator ranges;
        Use use;
    };

    struct Release {
        RangeAllocator::Range range;
        void operator()(Block* block) const { block->pool.retire(*block, range); }
    };

    /// Retired lists the ranges that were released during a frame. Each is freed with the last list that
    /// holds it.
    struct Retired {
        std::uint64_t frame = 0;
        std::vector<std::shared_ptr<void>> ranges;

        /// If the frame is an embedded one, this thread recorded it, and the GPU clears this word at its end.
        std::optional<std::thread::id> embeddingThread;
        const volatile std::uint32_t* isPending = nullptr;

        /// An application may never submit its frame, so after this time nobody waits for it.
        std::chrono::steady_clock::time_point awaitedUntil = std::chrono::steady_clock::time_point::max();

        bool hasEnded() const { return isPending != nullptr && *isPending == 0; }
        bool isAwaited() const { return !hasEnded() && std::chrono::steady_clock::now() < awaitedUntil; }
    };

public:
    /// An allocation is a range that goes back to the pool when it is destroyed, which must be before the
    /// pool is.
    class Allocation {
    public:
        Allocation() = default;

        explicit operator bool() const { return block_ != nullptr; }
        gpu::Location location(std::uint64_t offset = 0) const {
            return {block_->buffer, range().offset + offset};
        }
        std::uint64_t size() const { return block_ ? range().size : 0; }
        std::uint64_t address() const { return block_->buffer.address() + range().offset; }

        /// Returns whether the range keeps a closed block from being freed. Only the thread that closes
        /// blocks may call this.
        bool isInClosedBlock() const { return block_ && block_->use == Use::closed; }

        /// Keeps the first `bytes`, and returns the rest.
        Allocation splitOff(std::uint64_t bytes);

    private:
        friend class Pool;
        Allocation(Block& block, const RangeAllocator::Range& range) : block_(&block, {range}) {}

        const RangeAllocator::Range& range() const { return block_.get_deleter().range; }

        std::unique_ptr<Block, Release> block_;
    };

    /// A reader stands for a frame in flight: while it lives, no range is reused. An embedded one lives on
    /// until the application comes back for further frames, which may be never. So it holds nothing once the
    /// GPU has cleared `isPending`.
    class Reader {
    public:
        explicit Reader(Pool& pool, const std::uint32_t* isPending = nullptr);
        ~Reader();
        Reader(const Reader&) = delete;
        Reader& operator=(const Reader&) = delete;

    private:
        Pool& pool_;
        std::list<Retired>::iterator retired_;
    };

    Pool(const gpu::Device& device, Ledger& ledger) : device_(device), ledger_(ledger) {}
    Pool(const Pool&) = delete;
    Pool& operator=(const Pool&) = delete;

    /// `bytesToCome`, which includes `bytes`, sizes a new block if one is needed.
    Allocation allocate(std::uint64_t bytes, std::uint64_t bytesToCome);

    /// Returns an allocation for each size, or none at all. They come from the cache, which may grow to
    /// `limit`. An attempt that fails leaves nothing for frames in flight to hold, or the next would seem
    /// worth waiting for.
    std::optional<std::vector<Allocation>> tryAllocate(std::span<const std::uint64_t> sizes,
                                                       std::uint64_t limit);

    /// Returns the size of the cache's blocks that are not closed.
    std::uint64_t cacheBytes() const { return cacheBytes_; }

    /// Frees what ended frames held, and returns whether more will be free once those in flight end.
    bool reclaim();

    /// Closes the newest blocks, whose splats came last and so matter least, until the cache is within
    /// `limit`. Each is freed with its last allocation. Returns whether any was closed.
    bool closeCacheAbove(std::uint64_t limit);

    bool hasClosedBlocks();

    /// Returns whether this thread has recorded an embedded frame that is in flight, and so must not wait for
    /// the queue.
    bool hasEmbeddedFrame();

    /// Makes all blocks lasting, for when nothing can be evicted any more.
    void freezeCache();

    /// Waits until what has been let go of so far is free. It gives up on embedded frames, which may never
    /// be submitted. The calling thread must have no Reader, unless it is an embedded frame's.
    void waitForFrames();

private:
    Allocation findRoom(std::uint64_t bytes, Use use);
    Allocation findCacheRoom(std::uint64_t bytes, std::uint64_t limit);
    void addBlock(std::uint64_t size, Use use);
    void retire(Block& block, const RangeAllocator::Range& range);
    void release(Block& block, const RangeAllocator::Range& range);

    const gpu::Device& device_;
    Ledger& ledger_;
    std::mutex mutex_;
    std::condition_variable frameEnded_;
    std::list<Block> blocks_;    ///< The oldest first.
    std::list<Retired> readers_; ///< The oldest first.
    std::uint64_t frames_ = 0;
    std::atomic<std::uint64_t> cacheBytes_ = 0;
};

} // namespace stipple::inline render
