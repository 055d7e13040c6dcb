#pragma once

#include "gpu/buffer.hpp"
#include "gpu/commands.hpp"
#include "gpu/device.hpp"
#include "select/ledger.hpp"
#include "select/range_allocator.hpp"

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace stipple {

/// The GPU memory that holds the splats of all assets. Shaders reach it by address, so it can span any number
/// of buffers and no buffer limit caps a scene. Any thread may use it.
class Pool {
    struct Release {
        RangeAllocator::Range range;
        void operator()(Pool* pool) const { pool->retire(range); }
    };

    /// Ranges that were let go of during a frame. Each is freed with the last list that holds it.
    using Retired = std::vector<std::shared_ptr<void>>;

public:
    /// A range that goes back to the pool when it is destroyed, which must be before the pool is.
    class Allocation {
    public:
        gpu::Location location() const { return {*buffer_, owner_.get_deleter().range.place.offset}; }
        std::uint64_t size() const { return owner_.get_deleter().range.size; }
        std::uint64_t address() const { return location().buffer.address() + location().offset; }

    private:
        friend class Pool;
        Allocation(Pool* pool, const RangeAllocator::Range& range, const gpu::Buffer& buffer)
            : owner_(pool, {range}), buffer_(&buffer) {}

        std::unique_ptr<Pool, Release> owner_;
        const gpu::Buffer* buffer_;
    };

    /// Stands for a frame in flight: while it lives, no range is reused.
    class Reader {
    public:
        explicit Reader(Pool& pool);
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

private:
    struct Block {
        Ledger::Charge charge;
        gpu::Buffer buffer;
    };

    void retire(const RangeAllocator::Range& range);
    void release(const RangeAllocator::Range& range);

    const gpu::Device& device_;
    Ledger& ledger_;
    std::mutex mutex_;
    std::list<Retired> readers_;
    RangeAllocator ranges_;
    std::map<std::uint32_t, Block> blocks_;
};

} // namespace stipple
