#include "formats/splat_streams.hpp"
#include "load/chunked_splats.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace stipple {
namespace {

TEST(ChunkedSplats, HoldEverySplatOnceInCompactChunks) {
    constexpr std::size_t kChunk = ChunkedSplats::kChunkSplats;
    const Splats splats = test::randomSplats({.count = 8 * 8 * 8 * kChunk - 10, .shDegree = 1});
    ChunkedSplats chunked(*readerOver(splats), Job());
    ASSERT_EQ(chunked.facts().chunkCount, 512);

    std::vector<std::array<float, 3>> gathered;
    for (std::size_t chunk = 0; chunk < chunked.facts().chunkCount; ++chunk) {
        std::vector<WideRecord> records(std::min(kChunk, splats.size() - chunk * kChunk));
        std::vector<std::uint32_t> sh(records.size() * wideShWords(1));
        const Extent extent = chunked
                                  .read(chunk, std::as_writable_bytes(std::span(records)),
                                        std::as_writable_bytes(std::span(sh)))
                                  .extent;
        // An even cut would give cubes a quarter of a unit wide.
        for (int axis = 0; axis < 3; ++axis)
            EXPECT_LT(extent.high[axis] - extent.low[axis], 0.4);
        for (const WideRecord& record : records)
            gathered.push_back(record.position);
    }
    std::vector<std::array<float, 3>> expected(splats.size());
    std::ranges::transform(splats.items, expected.begin(), &Splat::position);
    std::ranges::sort(expected);
    std::ranges::sort(gathered);
    EXPECT_TRUE(gathered == expected);
}

TEST(WideSh, KeepsEachTripleToAPartIn250OfItsLargest) {
    const Splats splats = test::randomSplats({.count = 500, .shDegree = 3});
    for (const float size : {1e-5F, 1.0F, 900.0F}) {
        for (std::size_t first = 0; first < splats.sh.size(); first += 3) {
            const std::array rgb{size * splats.sh[first], size * splats.sh[first + 1],
                                 size * splats.sh[first + 2]};
            const float largest = std::max({std::abs(rgb[0]), std::abs(rgb[1]), std::abs(rgb[2])});
            std::uint32_t word = 0;
            encodeWideSh(rgb, {&word, 1});
            for (int channel = 0; channel < 3; ++channel) {
                const int mantissa = static_cast<std::int32_t>(word << (23 - 9 * channel)) >> 23;
                ASSERT_NEAR(std::ldexp(mantissa, static_cast<int>(word >> 27) - 31), rgb[channel],
                            largest / 250);
            }
        }
    }
}

} // namespace
} // namespace stipple
