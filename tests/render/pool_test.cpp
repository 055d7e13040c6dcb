#include "render/gpu_test.hpp"
#include "render/uploads.hpp"
#include "support/eventually.hpp"

#include <algorithm>

namespace stipple::test {
namespace {

constexpr std::uint64_t kLimit = 1 << 20;

TEST(Pool, AnAllocationThatFailsHalfwayLeavesNothingForFramesToHold) {
    Ledger ledger(UINT64_MAX);
    Pool pool(testGpu(), ledger);
    const Pool::Reader frame(pool);
    EXPECT_FALSE(pool.tryAllocate(std::array{kLimit / 2, kLimit}, kLimit));
    EXPECT_FALSE(pool.reclaim());
    EXPECT_TRUE(pool.tryAllocate(std::array{kLimit}, kLimit));
    EXPECT_TRUE(pool.reclaim());
}

TEST(Pool, AnEmbeddedFrameHoldsRoomUntilItEndsAndIsNotAwaitedForEver) {
    Ledger ledger(UINT64_MAX);
    Pool pool(testGpu(), ledger);
    std::uint32_t isPending = 1;
    const Pool::Reader frame(pool, &isPending);
    EXPECT_TRUE(pool.tryAllocate(std::array{kLimit}, kLimit));
    EXPECT_TRUE(eventually([&] { return !pool.reclaim(); }));
    EXPECT_FALSE(pool.tryAllocate(std::array{kLimit}, kLimit));
    isPending = 0;
    EXPECT_FALSE(pool.reclaim());
    EXPECT_TRUE(pool.tryAllocate(std::array{kLimit}, kLimit));
    EXPECT_EQ(ledger.used(), 0);
}

TEST(Uploads, WritesOfEverySizeAndAlignmentChangeTheirOwnBytesAlone) {
    const gpu::Buffer target(testGpu(), kLimit, gpu::Memory::host);
    std::ranges::fill(target.mapped(), std::byte{0});
    std::vector<std::byte> expected(kLimit);
    Uploads uploads(testGpu());
    std::uint64_t offset = 0;
    for (const std::size_t size : {4, 48, 260, 32768, 32772, 9, 3, 1024, 100'000, 8}) {
        const std::span bytes = std::span(expected).subspan(offset, size);
        std::ranges::generate(bytes, [next = size]() mutable { return std::byte(++next % 255 + 1); });
        uploads.write({target, offset}, bytes);
        offset += size + 4;
    }
    uploads.run();

    const gpu::Buffer result(testGpu(), kLimit, gpu::Memory::host);
    gpu::Commands commands(testGpu());
    commands.begin();
    commands.copy({target}, {result}, kLimit);
    commands.run();
    EXPECT_TRUE(std::ranges::equal(result.mapped(), expected));
}

} // namespace
} // namespace stipple::test
