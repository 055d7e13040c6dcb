#include "select/range_allocator.hpp"

#include <cassert>

namespace stipple {

std::uint32_t RangeAllocator::addBlock(std::uint64_t size) {
    assert(size > 0 && size % kGranule == 0);
    const std::uint32_t block = nextBlock_++;
    blockSizes_[block] = size;
    insertFree({{block, 0}, size});
    return block;
}

std::optional<RangeAllocator::Range> RangeAllocator::allocate(std::uint64_t bytes) {
    assert(bytes > 0);
    const std::uint64_t size = roundUp(bytes);
    const auto tightest = freeBySize_.lower_bound({size, Place{}});
    if (tightest == freeBySize_.end())
        return std::nullopt;
    const auto [available, place] = *tightest;
    eraseFree(freeByPlace_.find(place));
    if (available > size)
        insertFree({{place.block, place.offset + size}, available - size});
    return Range{place, size};
}

bool RangeAllocator::release(Range range) {
    const std::uint32_t block = range.place.block;
    if (const auto next = freeByPlace_.find({block, range.place.offset + range.size});
        next != freeByPlace_.end()) {
        range.size += next->second;
        eraseFree(next);
    }
    if (auto previous = freeByPlace_.lower_bound(range.place); previous != freeByPlace_.begin()) {
        const auto [place, size] = *--previous;
        if (Place{place.block, place.offset + size} == range.place) {
            range = {place, size + range.size};
            eraseFree(previous);
        }
    }
    if (range.size == blockSizes_.at(block)) {
        blockSizes_.erase(block);
        return true;
    }
    insertFree(range);
    return false;
}

void RangeAllocator::insertFree(const Range& range) {
    freeByPlace_.emplace(range.place, range.size);
    freeBySize_.emplace(range.size, range.place);
}

void RangeAllocator::eraseFree(FreeRanges::iterator range) {
    freeBySize_.erase({range->second, range->first});
    freeByPlace_.erase(range);
}

} // namespace stipple
