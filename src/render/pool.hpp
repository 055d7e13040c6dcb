#pragma once

#include "gpu/buffer.hpp"
#include "gpu/commands.hpp"
#include "gpu/device.hpp"
#include "select/ledger.hpp"
#include "select/range_allocator.hpp"

#include <map>
#include <memory>

namespace stipple {

/// The GPU memory that holds the splats of all assets. Shaders reach it by address, so it can span any number
/// of buffers and no buffer limit caps a scene.
class Pool {
    struct Release {
        RangeAllocator::Range range;
        void operator()(Pool* pool) const { pool->release(range); }
    };

public:
    /// A range that goes back to the pool when it is destroyed, which must be before the pool is.
    class Allocation {
    public:
        gpu::Location location() const;
        std::uint64_t address() const { return location().buffer.address() + location().offset; }

    private:
        friend class Pool;
        Allocation(Pool* pool, const RangeAllocator::Range& range) : owner_(pool, {range}) {}

        std::unique_ptr<Pool, Release> owner_;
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

    void release(const RangeAllocator::Range& range);

    const gpu::Device& device_;
    Ledger& ledger_;
    RangeAllocator ranges_;
    std::map<std::uint32_t, Block> blocks_;
};

} // namespace stipple
