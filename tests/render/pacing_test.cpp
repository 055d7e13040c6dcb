// How much work goes into one submission, and how a pass is cut to that size.

#include "render/frame_work.hpp"

#include <gtest/gtest.h>

namespace stipple::test {
namespace {

TEST(Pacing, StartsLowRisesWithAnyQuickFrameAndFallsOnlyWithALongOne) {
    gpu::Pacing pacing({.isIntegrated = true, .memoryBytes = 64ULL << 30});
    EXPECT_EQ(pacing.allowance(), 4 << 20);
    pacing.noteTime(2'000'000, 10);
    EXPECT_EQ(pacing.allowance(), 20'000'000);
    pacing.noteTime(1000, 10);
    EXPECT_EQ(pacing.allowance(), 20'000'000);
    pacing.noteTime(20'000'000, 1000);
    EXPECT_EQ(pacing.allowance(), 2'000'000);
    pacing.noteTime(0, 1000);
    EXPECT_EQ(pacing.allowance(), 1 << 20);
}

TEST(Pacing, TrustsALargeGpuFromTheStartAndNeverHoldsASoftwareDriverBack) {
    const shader::Frame large{
        .imageSize = {3840, 2160}, .eyeCount = 1, .groupCapacity = 100'000, .pairCapacity = 100'000'000};
    EXPECT_GT(gpu::Pacing({.memoryBytes = 80ULL << 30}).allowance(), mostWorkOf(large));
    EXPECT_LT(gpu::Pacing({.memoryBytes = 2ULL << 30}).allowance(), mostWorkOf(large) / 20);
    gpu::Pacing software({.isSoftware = true});
    software.noteTime(1, 1000);
    EXPECT_EQ(software.allowance(), UINT64_MAX);
}

TEST(Slices, CoverEveryWorkgroupAndHoldNoMoreOfTheLongestRunsThanIsAllowed) {
    constexpr std::uint64_t kAllowance = 1 << 20;
    const shader::Frame frame{.eyeCount = 1, .runTarget = 1024, .minRunLength = 2048, .maxRunLength = 32768};
    std::array<shader::Queue, shader::kQueueCount> queues{};
    queues[shader::kPairQueue].count = 400'000'000;
    for (const std::uint32_t queue : {shader::kGroupQueue, shader::kBatchQueue, shader::kTileQueue}) {
        EXPECT_EQ(slicesOf(queue, frame, queues, kAllowance).rows, 0);
        for (const std::uint32_t groups : {1, 1023, 1025, 100'003, 3'000'000}) {
            queues[queue].count = groups;
            const Slices slices = slicesOf(queue, frame, queues, kAllowance);
            EXPECT_GE(slices.rows * slices.rowLength, groups);
            EXPECT_LT((slices.rows - 1) * slices.rowLength, groups);
            EXPECT_LE(std::max(slices.rows, slices.rowLength), 65535);
            const std::uint64_t groupWork = queue == shader::kGroupQueue ? shader::kGroupSplats
                                            : queue == shader::kTileQueue
                                                ? frame.maxRunLength / shader::kTilesPerBin
                                                : 0;
            EXPECT_LE(groupWork * slices.rowsPerSlice * slices.rowLength, kAllowance * 101 / 100);
        }
    }
}

} // namespace
} // namespace stipple::test
