#include "cook/block_store.hpp"
#include "cook/decimate.hpp"
#include "cook/spatial_order.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/codec.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stipple {
namespace {

struct OutOfCore : testing::Test {
    std::vector<Bytes> blocksOf(const Splats& splats, const Workspace& workspace, int threads = 0) const {
        std::vector<Bytes> blocks;
        Job::run({.threads = threads}, [&](const Job& job) {
            BlockStore store(*readerOver(splats), Precision::exact, kSmallBlock, workspace, job);
            for (std::size_t block = 0; block < store.blockCount(); ++block) {
                store.discardBefore(block);
                blocks.push_back(store.readBlock(block));
            }
        });
        return blocks;
    }

    Splats decimate(const Splats& splats, const DecimateTarget& target, const Workspace& workspace) const {
        const auto reader = decimated(*readerOver(splats), target, {.effort = 0}, workspace, {});
        Splats result = readAll(*reader, {});
        EXPECT_EQ(reader->header().maxCount, result.size());
        return result;
    }

    static constexpr std::size_t kSmallBlock = 8192;

    test::TempFolder folder;
    Workspace ample{1 << 30, folder / "out"};
    Workspace halfSpilled{1 << 23, folder / "out"};
    Workspace none{1, folder / "out"};
};

/// Each splat's opacity tells which it is.
Splats numberedSplats(std::size_t count, int shDegree = 0) {
    Splats splats = test::randomSplats({.count = count, .shDegree = shDegree});
    for (std::size_t i = 0; i < count; ++i)
        splats.items[i].opacity = static_cast<float>(i);
    return splats;
}

void expectSameSplats(const Splats& shuffled, const Splats& numbered) {
    std::vector<std::uint32_t> order(shuffled.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t i) { return shuffled.items[i].opacity; });
    const Splats sorted = gatherSplats(shuffled, order);
    EXPECT_TRUE(sorted.items == numbered.items);
    EXPECT_TRUE(sorted.sh == numbered.sh);
}

double volumeOf(const Bounds& box) {
    return (box.max[0] - box.min[0]) * (box.max[1] - box.min[1]) * (box.max[2] - box.min[2]);
}

TEST_F(OutOfCore, BlocksAreTheSameAtAnyMemoryAndThreadCount) {
    const Splats splats = numberedSplats(100'000, 1);
    const std::vector<Bytes> blocks = blocksOf(splats, ample);
    EXPECT_TRUE(blocks == blocksOf(splats, halfSpilled, 1));
    EXPECT_TRUE(blocks == blocksOf(splats, none));
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

    const Packing packing({.shDegree = 1}, Precision::exact);
    Splats all = emptyLike(splats);
    double volume = 0;
    for (const Bytes& records : blocks) {
        const Splats block = packing.unpack(records);
        volume += volumeOf(boundsOf(block));
        appendSplats(all, block);
    }
    EXPECT_LE(volume, 8) << "blocks overlap";
    expectSameSplats(all, splats);
}

TEST_F(OutOfCore, BlocksStaySmallHoweverTheSplatsCrowd) {
    Splats splats = numberedSplats(100'000);
    for (std::size_t i = 0; i < splats.size(); ++i)
        splats.items[i].position = {i % 256 == 0 ? 1e30F : 0, i < 70'000 ? 0 : static_cast<float>(i), 0};
    for (const Bytes& records : blocksOf(splats, none)) {
        EXPECT_GT(records.size() / sizeof(Splat), kSmallBlock / 2);
        EXPECT_LT(records.size() / sizeof(Splat), kSmallBlock * 3 / 2);
    }
}

TEST(Packing, TheShortFormEncodesAsTheSplatsThemselvesDo) {
    Splats splats = test::randomSplats({.count = 2000, .shDegree = 2});
    splats.items[0].logScale[2] = -INFINITY;
    splats.items[0].dc = {-8, 30, 0};
    splats.items[0].opacity = 20;
    const Packing packing({.shDegree = 2}, Precision::untoldgs);
    Bytes records(splats.size() * (32 + 24));
    packing.pack(splats, 0, records);
    const Splats back = packing.unpack(records);
    ASSERT_EQ(back.size(), splats.size());
    EXPECT_LT(back.items[0].logScale[2], -60);
    EXPECT_NEAR(back.items[0].opacity, 20, 1e-3);
    for (std::size_t i = 0; i < splats.size(); ++i) {
        ASSERT_EQ(back.items[i].position, splats.items[i].position);
        ASSERT_NEAR(back.items[i].logScale[0], splats.items[i].logScale[0], 4e-5);
        ASSERT_NEAR(back.items[i].dc[1], splats.items[i].dc[1], 1e-3);
        ASSERT_EQ(untoldgs::packColour(back.items[i]), untoldgs::packColour(splats.items[i]));
        ASSERT_EQ(back.items[i].rotation,
                  untoldgs::unpackRotation(untoldgs::packRotation(splats.items[i].rotation)));
        ASSERT_EQ(back.shOf(i)[23], std::rint(128 * splats.shOf(i)[23]) / 128);
    }
}

TEST_F(OutOfCore, EveryRunOfTheSpatialOrderIsCompact) {
    const Splats splats = numberedSplats(270'001);
    const Splats ordered = readAll(*spatiallyOrdered(*readerOver(splats), 256, none, {}), {});
    expectSameSplats(ordered, splats);
    std::vector<double> volumes;
    for (std::size_t begin = 0; begin + 256 <= ordered.size(); begin += 256) {
        Splats run;
        appendSplats(run, ordered, begin, begin + 256);
        volumes.push_back(volumeOf(boundsOf(run)));
    }
    const double evenShare = 8.0 / static_cast<double>(volumes.size());
    EXPECT_LT(std::reduce(volumes.begin(), volumes.end()), 8 * 1.05);
    EXPECT_LT(std::ranges::max(volumes), 10 * evenShare);
}

TEST_F(OutOfCore, SmallAndEmptyStreamsPassThrough) {
    for (const std::size_t count : {0, 1, 255, 300}) {
        const Splats splats = numberedSplats(count);
        expectSameSplats(readAll(*spatiallyOrdered(*readerOver(splats), 256, none, {}), {}), splats);
        expectSameSplats(decimate(splats, {.count = 300}, none), splats);
    }
    EXPECT_EQ(decimate(test::randomSplats({}), {.fraction = 0.25}, none).size(), 250U);
    EXPECT_EQ(decimate(test::randomSplats({}), {.fraction = 1e-9}, none).size(), 1U);
}

TEST_F(OutOfCore, DecimationSpendsItsCountWhereTheSplatsDiffer) {
    // One block of distinct splats, and one, apart from it, in which every splat has nine twins.
    Splats splats = test::randomSplats({.count = 140'000, .minLogScale = -6, .maxLogScale = -5});
    for (std::size_t i = 70'000; i < splats.size(); ++i) {
        splats.items[i] = splats.items[i % 7000];
        splats.items[i].position[0] += 10;
        splats.items[i].opacity = 0.05F;
    }
    const Splats merged = decimate(splats, {.count = 80'000}, none);
    ASSERT_EQ(merged.size(), 80'000U);
    EXPECT_GT(std::ranges::count_if(merged.items, [](const Splat& splat) { return splat.position[0] < 5; }),
              65'000);
    EXPECT_TRUE(merged.items == decimate(splats, {.count = 80'000}, ample).items);
}

TEST_F(OutOfCore, DecimationGoesBelowOneSplatForEachBlock) {
    const Splats merged = decimate(test::randomSplats({.count = 132'000}), {.count = 1}, none);
    ASSERT_EQ(merged.size(), 1U);
    for (const float coordinate : merged.items[0].position)
        EXPECT_NEAR(coordinate, 0, 0.2);
}

} // namespace
} // namespace stipple
