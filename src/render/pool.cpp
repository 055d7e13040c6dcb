#include "render/pool.hpp"

#include <algorithm>

namespace stipple {
namespace {

// Small assets share a block, since drivers allow few allocations.
constexpr std::uint64_t kSmallestBlock = 4 << 20;
constexpr std::uint64_t kLargestBlock = 256 << 20;

} // namespace

Pool::Reader::Reader(Pool& pool) : pool_(pool) {
    const std::scoped_lock lock(pool_.mutex_);
    retired_ = pool_.readers_.emplace(pool_.readers_.end());
}

Pool::Reader::~Reader() {
    const std::scoped_lock lock(pool_.mutex_);
    pool_.readers_.erase(retired_);
}

Pool::Allocation Pool::allocate(std::uint64_t bytes, std::uint64_t bytesToCome) {
    const std::scoped_lock lock(mutex_);
    std::optional<RangeAllocator::Range> range = ranges_.allocate(bytes);
    if (!range) {
        const std::uint64_t spare = std::min(kSmallestBlock, ledger_.available() / 16);
        const std::uint64_t size =
            RangeAllocator::roundUp(std::max(bytes, std::clamp(bytesToCome, spare, kLargestBlock)));
        Block block{ledger_.charge(Account::pool, size, "the splats"),
                    gpu::Buffer(device_, size, gpu::Memory::device)};
        blocks_.emplace(ranges_.addBlock(size), std::move(block));
        range = ranges_.allocate(bytes);
    }
    return {this, *range, blocks_.at(range->place.block).buffer};
}

void Pool::retire(const RangeAllocator::Range& range) {
    const std::scoped_lock lock(mutex_);
    const std::shared_ptr<void> hold(nullptr, [this, range](void*) { release(range); });
    for (Retired& retired : readers_)
        retired.push_back(hold);
}

void Pool::release(const RangeAllocator::Range& range) {
    if (ranges_.release(range))
        blocks_.erase(range.place.block);
}

} // namespace stipple
