#include "select/range_allocator.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <vector>

namespace stipple {
namespace {

using Range = RangeAllocator::Range;

TEST(RangeAllocator, TakesTheTightestGap) {
    RangeAllocator allocator;
    allocator.addBlock(4096);
    const std::uint32_t small = allocator.addBlock(512);
    EXPECT_EQ(allocator.allocate(300)->place.block, small);
    EXPECT_FALSE(allocator.allocate(4097));
}

RC_GTEST_PROP(RangeAllocator, RangesNeverOverlapAndEveryBlockEmpties, ()) {
    constexpr std::uint64_t kBlockSize = 8192;
    RangeAllocator allocator;
    std::vector<Range> held;
    int blocks = 0;
    const auto releaseOne = [&] {
        std::swap(held[*rc::gen::inRange<std::size_t>(0, held.size())], held.back());
        blocks -= allocator.release(held.back());
        held.pop_back();
    };

    for (const std::uint64_t bytes :
         *rc::gen::container<std::vector<std::uint64_t>>(rc::gen::inRange<std::uint64_t>(1, kBlockSize))) {
        std::optional<Range> range = allocator.allocate(bytes);
        if (!range) {
            allocator.addBlock(kBlockSize);
            ++blocks;
            range = allocator.allocate(bytes);
        }
        RC_ASSERT(range->size >= bytes && range->place.offset + range->size <= kBlockSize);
        RC_ASSERT(std::ranges::none_of(held, [&](const Range& other) {
            return other.place.block == range->place.block &&
                   other.place.offset < range->place.offset + range->size &&
                   range->place.offset < other.place.offset + other.size;
        }));
        held.push_back(*range);
        if (bytes % 3 == 0)
            releaseOne();
    }
    while (!held.empty())
        releaseOne();
    RC_ASSERT(blocks == 0);
    RC_ASSERT(!allocator.allocate(1));
}

} // namespace
} // namespace stipple
