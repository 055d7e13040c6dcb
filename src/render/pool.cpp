#include "render/pool.hpp"

#include <algorithm>

namespace stipple {
namespace {

// Small assets share a block, since drivers allow few allocations.
constexpr std::uint64_t kSmallestBlock = 4 << 20;
constexpr std::uint64_t kLargestBlock = 256 << 20;

} // namespace

gpu::Location Pool::Allocation::location() const {
    const RangeAllocator::Place& place = owner_.get_deleter().range.place;
    return {owner_->blocks_.at(place.block).buffer, place.offset};
}

Pool::Allocation Pool::allocate(std::uint64_t bytes, std::uint64_t bytesToCome) {
    std::optional<RangeAllocator::Range> range = ranges_.allocate(bytes);
    if (!range) {
        const std::uint64_t spare = std::min(kSmallestBlock, ledger_.available() / 16);
        const std::uint64_t size =
            RangeAllocator::roundUp(std::max(bytes, std::clamp(bytesToCome, spare, kLargestBlock)));
        Block block{ledger_.charge(size, "the splats"), gpu::Buffer(device_, size, gpu::Memory::device)};
        blocks_.emplace(ranges_.addBlock(size), std::move(block));
        range = ranges_.allocate(bytes);
    }
    return {this, *range};
}

void Pool::release(const RangeAllocator::Range& range) {
    if (ranges_.release(range))
        blocks_.erase(range.place.block);
}

} // namespace stipple
