#include "core/range_allocator.hpp"

#include <cassert>

namespace stipple::inline core {

std::optional<RangeAllocator::Range> RangeAllocator::allocate(std::uint64_t bytes) {
    assert(bytes > 0);
    const std::uint64_t size = roundUp(bytes);
    const auto tightest = freeBySize_.lower_bound({size, 0});
    if (tightest == freeBySize_.end())
        return std::nullopt;
    const auto [available, offset] = *tightest;
    eraseFree(freeByOffset_.find(offset));
    if (available > size)
        insertFree({offset + size, available - size});
    used_ += size;
    return Range{offset, size};
}

void RangeAllocator::release(Range range) {
    used_ -= range.size;
    if (const auto next = freeByOffset_.find(range.offset + range.size); next != freeByOffset_.end()) {
        range.size += next->second;
        eraseFree(next);
    }
    if (auto previous = freeByOffset_.lower_bound(range.offset); previous != freeByOffset_.begin()) {
        const auto [offset, size] = *--previous;
        if (offset + size == range.offset) {
            range = {offset, size + range.size};
            eraseFree(previous);
        }
    }
    insertFree(range);
}

void RangeAllocator::insertFree(const Range& range) {
    freeByOffset_.emplace(range.offset, range.size);
    freeBySize_.emplace(range.size, range.offset);
}

void RangeAllocator::eraseFree(FreeRanges::iterator range) {
    freeBySize_.erase({range->second, range->first});
    freeByOffset_.erase(range);
}

} // namespace stipple::inline core
