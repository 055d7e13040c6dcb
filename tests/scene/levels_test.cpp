// Coarse levels, their fades, and the caps on quality.

#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::test {
namespace {

using Levels = SceneTest;

double differenceOf(const std::vector<float>& a, const std::vector<float>& b) {
    return std::pow(10, -psnrOf(a, b) / 20);
}

/// One square chunk of 1,024 splats, with levels of 128 and 16.
class OneChunk : public SceneTest {
protected:
    OneChunk() {
        Splats square = randomSplats({.count = 1024, .minLogScale = -9, .maxLogScale = -9});
        square.items[0].position = {-1, -1, 0};
        square.items[1].position = {1, 1, 0};
        for (Splat& splat : square.items) {
            splat.position[2] = 0;
            splat.opacity = 0.9F;
        }
        scene.addSource(cooked(square, {.coarseLevels = 2}));
    }

    /// A camera of 64 x 64 pixels in which the chunk has this many splats to a pixel.
    static Camera at(double splatsPerPixel) {
        const double zoom = std::sqrt(1024 / splatsPerPixel) / 2;
        return {.width = 64,
                .height = 64,
                .fx = zoom,
                .fy = zoom,
                .position = {0, 0, -1},
                .projection = Projection::orthographic};
    }

    static inline const ViewOptions kByDensity{.detail = {.rule = BudgetRule::density},
                                               .debug = {.noFades = true}};
};

TEST_F(OneChunk, TheDensityFloorChoosesALevelButNeverCutsOne) {
    // Fine down to four half-octaves below the chunk's density, and the first level down to ten.
    for (const auto& [density, count] :
         {std::pair{1.0, 1024}, {5.4, 1024}, {5.9, 128}, {44.0, 128}, {47.0, 16}, {1e5, 16}}) {
        const FrameStats stats = statsOf(kByDensity, at(density));
        EXPECT_EQ(stats.budget.quota, count) << density;
        EXPECT_EQ(stats.budget.coarseSplats, count < 1024 ? count : 0);
        EXPECT_EQ(stats.budget.density, BudgetStats::kWhole);
    }
    EXPECT_EQ(statsOf(withBudget(0, BudgetRule::density), at(1e5)).budget.quota, 1024);
    EXPECT_EQ(
        statsOf({.detail = {.quality = Quality::medium, .rule = BudgetRule::density}}, at(2)).budget.quota,
        128);
    EXPECT_EQ(statsOf(kFullQuality, at(1e5)).budget.quota, 1024);
}

TEST_F(OneChunk, GoingFinerTakesABinMoreThanGoingCoarser) {
    View view(scene, kByDensity);
    for (const auto& [density, count] :
         {std::pair{5.0, 1024}, {6.0, 128}, {5.0, 128}, {3.9, 1024}, {5.0, 1024}})
        EXPECT_EQ(view.draw(at(density)).budget.quota, count) << density;
}

TEST_F(OneChunk, TheSolverChargesEachCapForItsLevel) {
    // 98 splats are too few for the fine level to be chosen, and cut the first coarse one.
    const BudgetStats budget = statsOf(withBudget(100, BudgetRule::density), at(1)).budget;
    EXPECT_EQ(budget.coarseChunks, 1);
    EXPECT_PRED3(isWithin, budget.coarseSplats, 97, 98);
    EXPECT_EQ(statsOf(withBudget(100, BudgetRule::uniform), at(1)).budget.coarseChunks, 0);
}

TEST_F(OneChunk, ASwitchTakesThirtyTwoFramesInWhichBothLevelsCount) {
    View view(scene, {.detail = {.rule = BudgetRule::density}});
    view.draw(at(1));
    for (int frame = 1; frame < 32; ++frame) {
        const FrameStats stats = view.draw(at(10));
        ASSERT_EQ(stats.budget.fadingSplats, 1024) << frame;
        ASSERT_EQ(stats.budget.quota, 1024 + 128);
        ASSERT_FALSE(stats.settled);
    }
    EXPECT_EQ(view.draw(at(10)).budget.quota, 128);
}

TEST_F(OneChunk, ASwitchEndsOnceTheChunkHasMovedByATwentiethOfThePictureUnlessInStereo) {
    for (const auto& [pixelsPerFrame, isStereo, expected] :
         {std::tuple{0.05, false, 31}, {0.45, false, 7}, {4.0, false, 0}, {0.45, true, 31}}) {
        View view(scene, {.detail = {.rule = BudgetRule::density}});
        const auto draw = [&, isPair = isStereo](const Camera& camera) {
            return isPair ? view.draw(camera, camera) : view.draw(camera);
        };
        draw(at(1));
        Camera camera = at(10);
        int fadingFrames = -1;
        do {
            camera.position[0] += pixelsPerFrame / camera.fx;
            ++fadingFrames;
        } while (draw(camera).budget.fadingSplats > 0);
        EXPECT_EQ(fadingFrames, expected) << pixelsPerFrame;
    }
}

TEST_F(Levels, ALeapAwayGoesStraightToTheDetailOfAStill) {
    scene.addSource(globeFile());
    View view(scene, withBudget(3000));
    view.draw(kGlobeCamera);
    const Camera far = cameraAt({0, 0, -30}, 160, 128);
    EXPECT_GT(view.draw(far).budget.quota, statsOf(withBudget(3000), far).budget.quota * 9 / 10);
}

TEST_F(OneChunk, AChunkWithNoRoomToFadeStillReachesItsLevel) {
    View view(scene, withBudget(200, BudgetRule::density));
    view.draw(at(1));
    view.setOptions(withBudget(1024, BudgetRule::density));
    const std::vector<FrameStats> frames = drawUntilSettled(view, at(1));
    for (const FrameStats& frame : frames)
        ASSERT_LE(frame.budget.quota, 1024);
    EXPECT_EQ(frames.back().budget.quota, 1024);
}

TEST_F(Levels, AFadeSpreadsAChangeOverItsFramesAndKeepsCoverage) {
    scene.addSource(globeFile());
    ViewOptions options = withBudget(0);
    View view(scene, options);
    view.draw(kGlobeCamera);
    const std::vector<float> before = view.layer();
    options.debug.levelMode = LevelMode::coarseOnly;
    const double pop = differenceOf(before, layerOf(options));
    view.setOptions(options);
    std::vector<float> last = before;
    for (int frame = 0; frame < 32; ++frame) {
        view.draw(kGlobeCamera);
        const std::vector<float> now = view.layer();
        EXPECT_LT(differenceOf(now, last), pop / 4) << frame;
        EXPECT_GT(now[4 * (64 * 160 + 80) + 3], 0.9);
        last = now;
    }
    EXPECT_TRUE(last == layerOf(options));
}

TEST_F(Levels, AQuotaOfAFewLargeSplatsMovesByLessThanOne) {
    Splats row;
    for (int i = 0; i < 8; ++i)
        row.items.push_back(ball({0.3F * static_cast<float>(i) - 1, 0, 0}, 0.05F, 0.5F));
    scene.addSource(cooked(row, {.coarseLevels = 0}));
    View view(scene, withBudget(5));
    const std::uint64_t drawnBefore = view.draw(kGlobeCamera).drawn;
    std::vector<float> last = view.layer();
    const double pop = differenceOf(last, layerOf(withBudget(6)));
    view.setOptions(withBudget(6));
    FrameStats stats;
    for (int frame = 0; frame < 100; ++frame) {
        stats = view.draw(kGlobeCamera);
        const std::vector<float> now = view.layer();
        EXPECT_LT(differenceOf(now, last), pop / 4) << frame;
        last = now;
    }
    EXPECT_EQ(stats.drawn, drawnBefore + 1);
}

TEST_F(Levels, AStillCameraComesToRest) {
    const Asset asset = scene.load(globeFile());
    scene.add(asset);
    scene.add(asset, {movedBy({-2, 1, 4})});
    for (const BudgetRule rule : {BudgetRule::error, BudgetRule::density}) {
        View view(scene, withBudget(7000, rule));
        view.draw(cameraAt({2, 0, -2}, 160, 128));
        drawUntilSettled(view, kGlobeCamera);
        const std::vector<float> rested = view.layer();
        for (int frame = 0; frame < 20; ++frame)
            ASSERT_TRUE(view.draw(kGlobeCamera).settled && view.layer() == rested) << frame;
    }
}

TEST_F(Levels, TheFirstMotionAfterARestSetsOffNoChangeOfDetail) {
    // Most of the budget goes to globes that the first one hides.
    const Asset asset = scene.load(globeFile());
    for (int i = 0; i < 16; ++i)
        scene.add(asset, {movedBy({0, 0, i == 0 ? 0 : 2.5 + 0.01 * i})});
    View view(scene, withBudget(12000));
    Camera camera = cameraAt({0, 0, -2.8}, 160, 128);
    const double rested = drawUntilSettled(view, camera).back().budget.targetDensity;
    for (int frame = 0; frame < 16; ++frame) {
        camera.position[2] += 1e-6;
        ASSERT_NEAR(view.draw(camera).budget.targetDensity / rested, 1, 0.08) << frame;
    }
}

TEST_F(Levels, AStillDoesNotDependOnWhatWasDrawnBefore) {
    scene.addSource(globeFile());
    View view(scene, withBudget(5000));
    for (const double x : {3.0, 2.0, 0.7})
        view.draw(cameraAt({x, -0.8, -2.8}, 160, 128));
    view.settle(kGlobeCamera);
    EXPECT_TRUE(view.layer() == layerOf(withBudget(5000)));
}

TEST_F(Levels, AnEntityThatTakesAnothersPlaceInheritsNoFade) {
    const Entity first = scene.addSource(globeFile()).front();
    const Asset asset = *scene.asset(first);
    View view(scene, {.debug = {.levelMode = LevelMode::coarseOnly}});
    view.draw(kGlobeCamera);
    scene.remove(first);
    scene.add(asset);
    view.setOptions(withBudget(0));
    EXPECT_EQ(view.draw(kGlobeCamera).budget.fadingSplats, 0);
}

TEST_F(Levels, FineOnlyIsAFileWithoutLevels) {
    const Entity entity = scene.addSource(globeFile()).front();
    ViewOptions options = withBudget(3000, BudgetRule::density);
    options.debug.levelMode = LevelMode::fineOnly;
    const std::vector<float> fineOnly = layerOf(options);
    scene.attach(entity, scene.load(cooked(globe(), {.chunkSplats = 128, .coarseLevels = 0})));
    EXPECT_TRUE(layerOf(withBudget(3000, BudgetRule::density)) == fineOnly);
}

TEST_F(OneChunk, TheTintShowsTheLevel) {
    ViewOptions options = kByDensity;
    options.filter = Filter::trained;
    options.debug.tint = Tint::level;
    for (const auto& [density, litChannels] : {std::pair{1.0, 3}, {10.0, 2}, {100.0, 1}}) {
        const std::vector<float> layer = layerOf(options, at(density));
        std::array<float, 4> sums{};
        for (std::size_t i = 0; i < layer.size(); ++i)
            sums[i % 4] += layer[i];
        for (int channel = 0; channel < 3; ++channel)
            EXPECT_EQ(sums[channel], channel < litChannels ? sums[0] : 0) << density;
    }
}

using Caps = SceneTest;

const Camera kHeadOn{.width = 101, .height = 101, .fx = 10, .fy = 10, .projection = Projection::orthographic};
constexpr std::size_t kMiddle = std::size_t{4} * (50 * 101 + 50);

TEST_F(Caps, APixelStopsAfterSoManySplats) {
    Splats stack;
    for (int i = 0; i < 3000; ++i)
        stack.items.push_back(ball({0, 0, 1 + 0.001F * static_cast<float>(i)}, 0.3F, 0.01F));
    scene.add(scene.upload(stack));
    ViewOptions options{.detail = {.maxBlendsPerPixel = 64}};
    EXPECT_NEAR(layerOf(options, kHeadOn)[kMiddle + 3], 1 - std::pow(0.99, 64), 0.003);
    options.debug.noBlendCap = true;
    EXPECT_GT(layerOf(options, kHeadOn)[kMiddle + 3], 0.999);
    EXPECT_GT(layerOf({.detail = {.quality = Quality::full, .maxBlendsPerPixel = 64}}, kHeadOn)[kMiddle + 3],
              0.999);
}

TEST_F(Caps, ALongAxisIsShortenedAndStaysSoft) {
    Splat needle = ball({0, 0, 1}, 0.2F, 1);
    needle.rotation = {0.9238795F, 0, 0, 0.3826834F};
    needle.logScale[0] = std::log(3.0F);
    const Entity entity = scene.add(scene.upload({.items = {needle}}));
    const std::vector<float> capped = layerOf({.detail = {.maxScreenRadius = 20}}, kHeadOn);

    // The same as a splat that reaches just 20 pixels, filter included.
    needle.logScale[0] = std::log(std::sqrt(400 / (2 * std::log(255.0F)) - 0.3F) / 10);
    scene.attach(entity, scene.upload({.items = {needle}}));
    EXPECT_GT(psnrOf(capped, layerOf({}, kHeadOn)), 70);
}

TEST(Capacity, CoversALevelThatFadesOutBesideAllTheFineSplats) {
    Scene scene(testDevice());
    scene.addSource(globeFile());
    ViewOptions options = withBudget(10 * kGlobeSplats);
    options.debug.levelMode = LevelMode::coarseOnly;
    View view(scene, options);
    view.settle(kGlobeCamera);
    view.setOptions(withBudget(10 * kGlobeSplats));
    std::uint64_t most = 0;
    for (const FrameStats& stats : drawUntilSettled(view, kGlobeCamera)) {
        EXPECT_LE(stats.drawn, stats.budget.capacity);
        most = std::max(most, stats.drawn);
    }
    EXPECT_GT(most, kGlobeSplats);
}

} // namespace
} // namespace stipple::test
