#include "cook/merge.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>

namespace stipple {
namespace {

TEST(Merge, GivesExactlyTheCount) {
    const Splats splats = test::randomSplats({.count = 500, .shDegree = 2});
    for (const int effort : {0, 1, 2}) {
        for (const std::size_t count : {1, 2, 63, 499, 500}) {
            const Splats merged = mergeDown(splats, count, {.effort = effort}, {}).splats;
            EXPECT_EQ(merged.size(), count);
            EXPECT_EQ(merged.sh.size(), count * splats.shStride());
        }
    }
}

TEST(ShareCount, AddsUpAndKeepsOneEach) {
    std::vector<MergeCurve> curves;
    for (const std::size_t count : {300, 0, 1, 700})
        curves.push_back(measureMerging(test::randomSplats({.count = count}), {}, {}));
    EXPECT_EQ(shareCount(curves, 5000), (std::vector<std::size_t>{300, 0, 1, 700}));
    EXPECT_EQ(shareCount(curves, 1), (std::vector<std::size_t>{1, 0, 1, 1}));
    for (std::size_t total = 3; total <= 1001; ++total) {
        const auto counts = shareCount(curves, total);
        EXPECT_EQ(counts[0] + counts[1] + counts[2] + counts[3], total);
    }
}

} // namespace
} // namespace stipple
