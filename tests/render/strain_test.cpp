// Frames under strain: long lists, awkward depths, too little memory.

#include "formats/splat_streams.hpp"
#include "load/open_chunks.hpp"
#include "render/gpu_test.hpp"
#include "render/renderer.hpp"
#include "render/resident_asset.hpp"
#include "render/tuning.hpp"
#include "support/random_splats.hpp"

#include <cmath>
#include <functional>

namespace stipple::test {
namespace {

GPU_TEST_SUITE(Strain);

/// One bin, seen squarely, so that a splat's z is its sort key exactly.
const Camera kOneBin{.width = 32, .height = 16, .fx = 15, .fy = 7, .projection = Projection::orthographic};

/// Small splats all over that bin, each at the depth that `depthOf` gives its index.
Splats crowd(std::size_t count, float opacity, const std::function<float(std::size_t)>& depthOf) {
    Splats splats = randomSplats({.count = count, .minLogScale = -6, .maxLogScale = -3.5F});
    for (std::size_t i = 0; i < count; ++i) {
        splats.items[i].position[2] = depthOf(i * 7919 % count);
        splats.items[i].opacity = opacity;
    }
    return splats;
}

/// The float that lies `steps` above `from`, in [1, 2).
float stepsAbove(float from, std::size_t steps) {
    return from + static_cast<float>(steps) * 0x1p-23F;
}

TEST_P(Strain, ATileOfTwoHundredThousandFaintSplats) {
    // Colour follows depth, so a run that is lost or out of order shows.
    Splats splats = crowd(200'000, 0.0052F, [](std::size_t i) { return stepsAbove(1, 40 * i); });
    for (Splat& splat : splats.items)
        splat.dc = {std::sin(40 * splat.position[2]), 6 * (splat.position[2] - 1.5F), splat.dc[2]};
    const double coverage = meanCoverage(drawOracle({{splats}}, kOneBin));
    ASSERT_TRUE(coverage > 0.3 && coverage < 0.9)
        << "the last splat must still show; coverage is " << coverage;
    EXPECT_TRUE(matchesOracle({{splats}}, kOneBin, {}, 55));
}

TEST_P(Strain, TwoHundredThousandFaintSplatsOnOnePixel) {
    // The longest loop that one thread can be given: each splat touches a cell that never closes.
    Splats splats{.items = std::vector<Splat>(200'000)};
    for (std::size_t i = 0; i < splats.size(); ++i)
        splats.items[i] = ball({0.5F / 15, 0.5F / 7, stepsAbove(1, i)}, 1e-4F, 0.005F, {1, 0, 0});
    splats.items.push_back(ball({1.5F / 15, 1.5F / 7, 3}, 1e-4F, 0.5F, {0, 1, 0}));
    const Drawn drawn = draw({{splats}}, kOneBin);
    EXPECT_NEAR(drawn.at(16, 8, 0), 1, 1e-3);
    EXPECT_NEAR(drawn.at(17, 9, 1), 0.5, 1e-3);
}

TEST_P(Strain, RunsBehindOpaqueCellsStopAndThoseBesideThemGoOn) {
    // Only the left half saturates, and in the first of many runs.
    Splats splats = crowd(60'000, 0.02F, [](std::size_t i) { return stepsAbove(1.5F, 40 * i); });
    for (int i = 0; i < 600; ++i)
        splats.items.push_back(ball({-1 + 0.1F * static_cast<float>(i % 10),
                                     -1 + 0.25F * static_cast<float>(i / 10 % 10), stepsAbove(1, i)},
                                    0.1F, 1, {1, 0, 0}));
    EXPECT_TRUE(matchesOracle({{splats}}, kOneBin, {}, 55));
    const Drawn first = draw({{splats}}, kOneBin);
    EXPECT_GT(first.at(6, 8, 3), 0.9999);
    for (int again = 0; again < 3; ++again)
        EXPECT_TRUE(draw({{splats}}, kOneBin).layer == first.layer);
}

TEST_P(Strain, ListsAroundEveryThresholdAreSorted) {
    for (const std::size_t count : {255,  256,  257,  510,  511,  1022, 1023, 1024, 1025, 2046,
                                    2047, 2048, 2049, 3072, 3073, 4094, 4095, 4609, 8190, 8191})
        EXPECT_TRUE(matchesOracle(
            {{crowd(count, 0.6F, [](std::size_t i) { return stepsAbove(1, 997 * i); })}}, kOneBin))
            << count;
}

TEST_P(Strain, ABatchThatOnlyTheSpareRoomReachesIsLeftEmpty) {
    Ledger ledger(UINT64_MAX);
    Pool pool(testGpu(), ledger);
    Renderer reused(testGpu(), ledger, tuning());
    const Eye eye(kOneBin);
    const ViewOptions options{.filter = Filter::trained, .keepLayer = true, .keepDepth = true};
    // The longer list leaves a last batch behind, which would scramble the far end of the shorter one. Most
    // depths are equal, so that batch starts well before the shorter list ends.
    constexpr std::size_t kWhole = std::size_t{6} * shader::kBatchStride;
    for (const std::size_t count : {kWhole + 900, kWhole}) {
        const Splats splats =
            crowd(count, 0.01F, [](std::size_t i) { return stepsAbove(1, i / 250 * 9000); });
        const ResidentAsset asset(*openChunks(readerOver(splats), "splats").prepare({}), testGpu(), pool,
                                  Job());
        const Placement placement(asset, {});
        const Drawable drawable{&placement};
        const FrameRequest request{.drawables = {&drawable, 1}, .eyes = {&eye, 1}, .options = options};
        reused.gather(request);
        reused.draw(request);
        EXPECT_TRUE(reused.pictures().layer(0) == draw({{splats}}, kOneBin).layer) << count;
    }
}

TEST_P(Strain, ClusteredDepthsAreSorted) {
    const std::vector<std::function<float(std::size_t)>> layouts{
        [](std::size_t i) { return i % 100 == 0 ? 1e9F * static_cast<float>(i + 1) : stepsAbove(1, i); },
        [](std::size_t i) { return std::ldexp(stepsAbove(1, i), static_cast<int>(i % 5) * 10); },
        [](std::size_t i) { return std::pow(1.002F, static_cast<float>(i)); },
    };
    for (const auto& layout : layouts)
        for (const std::size_t count : {2000, 12'000})
            EXPECT_TRUE(matchesOracle({{crowd(count, 0.3F, layout)}}, kOneBin)) << count;
}

TEST_P(Strain, EqualDepthsKeepTheOrderOfTheirEntitiesAndSplats) {
    // Entities of one chunk each keep their splats' order, which is then the oracle's too.
    for (const std::size_t planes : {1, 3}) {
        std::vector<Placed> scene;
        for (std::uint32_t seed = 0; seed < 24; ++seed) {
            Splats splats =
                randomSplats({.count = 256, .seed = seed, .minLogScale = -6, .maxLogScale = -3.5F});
            for (std::size_t i = 0; i < splats.size(); ++i)
                splats.items[i].position[2] = static_cast<float>(1 + i % planes);
            scene.push_back({splats});
        }
        EXPECT_TRUE(matchesOracle(scene, kOneBin)) << planes;
    }
}

TEST_P(Strain, ManyLargeSplatsAllFindRoom) {
    // Among millions of pairs, some graze a bin within a rounding error.
    const Splats splats = randomSplats({.count = 30'000, .minLogScale = -6, .maxLogScale = -2});
    EXPECT_EQ(draw({{splats}}, cameraAt({1, -1, -2}, 1280, 720)).stats.overflow, 0);
}

TEST_P(Strain, LargeSplatsSpanTheTallestAndTheWidestStrips) {
    const Splats splats = randomSplats({.count = 200, .minLogScale = -2, .maxLogScale = 0});
    for (const auto& [width, height] : {std::pair(40, 4400), {kMaxImageSide, 20}}) {
        const Camera camera{.width = width,
                            .height = height,
                            .fx = width / 2.0,
                            .fy = height / 2.0,
                            .position = {0, 0, -3},
                            .projection = Projection::orthographic};
        EXPECT_TRUE(matchesOracle({{splats, {.opacityScale = 0.2F}}}, camera)) << width;
    }
}

TEST_P(Strain, FramesRepeatToTheBit) {
    Splats splats = randomSplats({.count = 40'000, .maxLogScale = -3.5F});
    for (Splat& splat : splats.items)
        splat.position[2] = std::round(8 * splat.position[2]) / 8;
    const Camera camera = cameraAt({0, 0, -3});
    const Drawn first = draw({{splats}}, camera);
    for (int again = 0; again < 3; ++again)
        EXPECT_TRUE(draw({{splats}}, camera).layer == first.layer);
}

TEST_P(Strain, AFrameInSlicesAndWithLessSharedMemoryIsTheSameToTheBit) {
    // There are short, long and vast lists, bands of large splats, and runs.
    Splats heap = crowd(20'000, 0.05F, [](std::size_t i) { return stepsAbove(1, 40 * i) - 1; });
    for (Splat& splat : heap.items)
        splat.position = {0.02F * splat.position[0] - 0.2F, 0.02F * splat.position[1] - 0.1F,
                          splat.position[2]};
    const std::vector<Placed> scene{
        {heap}, {randomSplats({.count = 10'000, .maxLogScale = -2}), {.opacityScale = 0.2F}}};
    const Camera camera = cameraAt({0, 0, -3}, 200, 120);
    Tuning sliced = tuning();
    sliced.maxSubmittedWork = 8000;
    sliced.splitThreads = 256;
    sliced.vastBucketBits = 11;
    sliced.greatestListClass = 2;
    const Drawn whole = draw(scene, camera);
    const Drawn inSlices = draw(scene, camera, {}, sliced);
    EXPECT_GT(meanCoverage(whole), 0.1);
    EXPECT_TRUE(inSlices.layer == whole.layer && inSlices.depth == whole.depth);
    EXPECT_EQ(inSlices.stats.drawn, whole.stats.drawn);
}

std::vector<Placed> screenFillers() {
    Splats splats = randomSplats({.count = 3000, .minLogScale = 0, .maxLogScale = 1});
    return {{splats, {.opacityScale = 0.02F}}};
}

TEST_P(Strain, TheWorkingSetGrowsForSplatsThatEachCoverTheScreen) {
    EXPECT_TRUE(matchesOracle(screenFillers(), cameraAt({0, 0, -3}, 96, 64)));
}

TEST_P(Strain, PastThePairLimitTheFrameIsWholeAndSaysWhatWasLeftOut) {
    Tuning limited = tuning();
    limited.maxPairs = 6000;
    const Drawn drawn = draw(
        screenFillers(),
        cameraAt({0, 0, -3}, 3 * static_cast<int>(limited.binWidth), 4 * static_cast<int>(limited.binHeight)),
        {}, limited);
    // There are twelve bins, so none has room for a thousand.
    EXPECT_GE(drawn.stats.overflow, drawn.stats.drawn - 1100);
    EXPECT_LE(drawn.stats.overflow, drawn.stats.drawn);
    EXPECT_GT(drawn.stats.wantedBytes, drawn.stats.gpuBytes);
    EXPECT_NE(drawn.passedLimit.value_or("").find("draws at most 6000"), std::string::npos);
    for (std::size_t i = 3; i < drawn.layer.size(); i += 4)
        ASSERT_GT(drawn.layer[i], 0.5);
}

TEST_P(Strain, UnderATightCeilingTheFrameSaysHowMuchItWants) {
    const std::vector<Placed> scene{{randomSplats({.count = 40'000, .maxLogScale = -4})}};
    const Camera camera = cameraAt({0, 0, -4});
    constexpr std::uint64_t kCeiling = 2 << 20;
    const Drawn tight = draw(scene, camera, {}, tuning(), kCeiling);
    EXPECT_LE(tight.stats.gpuBytes, kCeiling);
    EXPECT_GT(tight.stats.overflow, 0);
    EXPECT_FALSE(tight.passedLimit);
    EXPECT_GT(meanCoverage(tight), 0.01);

    const Drawn roomy = draw(scene, camera, {}, tuning(), tight.stats.wantedBytes * 11 / 10);
    EXPECT_EQ(roomy.stats.overflow, 0);
    EXPECT_EQ(roomy.stats.wantedBytes, 0);
}

} // namespace
} // namespace stipple::test
