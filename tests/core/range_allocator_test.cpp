#include "core/range_allocator.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <vector>

namespace stipple {
namespace {

using Range = RangeAllocator::Range;

TEST(RangeAllocator, TakesTheTightestGap) {
    RangeAllocator allocator(8192);
    const Range wide = *allocator.allocate(4096);
    allocator.allocate(1);
    const Range narrow = *allocator.allocate(512);
    allocator.allocate(1);
    allocator.release(wide);
    allocator.release(narrow);
    EXPECT_EQ(allocator.allocate(300)->offset, narrow.offset);
    EXPECT_FALSE(allocator.allocate(4097));
}

RC_GTEST_PROP(RangeAllocator, RangesNeverOverlapAndJoinUpAgain, ()) {
    constexpr std::uint64_t kSize = 65536;
    RangeAllocator allocator(kSize);
    std::vector<Range> held;
    const auto releaseOne = [&] {
        std::swap(held[*rc::gen::inRange<std::size_t>(0, held.size())], held.back());
        allocator.release(held.back());
        held.pop_back();
    };

    for (const std::uint64_t bytes :
         *rc::gen::container<std::vector<std::uint64_t>>(rc::gen::inRange<std::uint64_t>(1, 8192))) {
        std::optional<Range> range;
        while (!(range = allocator.allocate(bytes)))
            releaseOne();
        RC_ASSERT(range->size >= bytes && range->offset + range->size <= kSize);
        RC_ASSERT(std::ranges::none_of(held, [&](const Range& other) {
            return other.offset < range->offset + range->size && range->offset < other.offset + other.size;
        }));
        held.push_back(*range);
        if (bytes % 3 == 0)
            releaseOne();
    }
    while (!held.empty())
        releaseOne();
    RC_ASSERT(allocator.used() == 0U);
    RC_ASSERT(allocator.allocate(kSize).has_value());
}

} // namespace
} // namespace stipple
