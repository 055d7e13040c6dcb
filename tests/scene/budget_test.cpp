// The budget, and how each rule shares it out.

#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"
#include "support/warnings.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace stipple::test {
namespace {

using Budget = SceneTest;

constexpr std::array kRules{BudgetRule::error, BudgetRule::density, BudgetRule::uniform};

/// Two chunks of 80 dots, which cover a half and a two-hundredth of the screen.
class TwoChunks : public SceneTest {
protected:
    TwoChunks() {
        Splats grid;
        for (int row = 0; row < 8; ++row)
            for (int column = 0; column < 10; ++column)
                grid.items.push_back(ball(
                    {0.1F * static_cast<float>(column), 0.1F * static_cast<float>(row), 0}, 1e-5F, 0.8F));
        const std::string file = cooked(grid);
        dots = readSplats(file);
        const Asset asset = scene.load(file);
        for (const Transform& place : places)
            entities.push_back(scene.add(asset, {place}));
    }

    /// The alpha of each dot of an entity, by rank.
    std::vector<float> alphasOf(const View& view, std::size_t entity) const {
        const std::vector<float> layer = view.layer();
        std::vector<float> alphas;
        for (const Splat& dot : dots.items) {
            const Vec3 at = places[entity].apply(Vec3{dot.position[0], dot.position[1], 0});
            alphas.push_back(layer[4 * (std::lround(at[1]) * camera.width + std::lround(at[0])) + 3]);
        }
        return alphas;
    }

    std::array<std::ptrdiff_t, 2> quotasOf(const View& view) const {
        const auto isLit = [](float alpha) { return alpha > 0; };
        return {std::ranges::count_if(alphasOf(view, 0), isLit),
                std::ranges::count_if(alphasOf(view, 1), isLit)};
    }

    // 450 x 350 pixels of 630 x 500, and 45 x 35.
    const Camera camera{.width = 630,
                        .height = 500,
                        .fx = 1,
                        .fy = 1,
                        .cx = 0.5,
                        .cy = 0.5,
                        .projection = Projection::orthographic};
    const std::array<Transform, 2> places{Transform::compose({20, 20, 1}, {}, {500, 500, 1}),
                                          Transform::compose({520, 420, 1}, {}, {50, 50, 1})};
    std::vector<Entity> entities;
    Splats dots;
};

TEST_F(TwoChunks, ADensityCapKeepsTheSparseOneWhole) {
    View view(scene, withBudget(100, BudgetRule::density));
    const FrameStats stats = view.draw(camera);
    EXPECT_THAT(quotasOf(view), testing::ElementsAre(80, 18));
    EXPECT_EQ(stats.drawn, 98);

    const BudgetStats& budget = stats.budget;
    EXPECT_EQ(budget.capacity, 100);
    EXPECT_EQ(budget.requested, 160);
    EXPECT_EQ(budget.grant, 98);
    EXPECT_EQ(budget.visibleChunks, 2);
    EXPECT_THAT(budget.targetDensity, testing::AllOf(testing::Ge(3590), testing::Lt(3800)));
    // 160 and 16,000 splats a screen.
    EXPECT_EQ(budget.splatsByDensity[18], 80);
    EXPECT_EQ(budget.splatsByDensity[31], 80);
    EXPECT_EQ(budget.fullDensity, 16384);
    EXPECT_THAT(stats.profileLine(),
                testing::ContainsRegex("^budget=100 requested=160 reserved=0 quota=98 scale=1 targetScale=1 "
                                       "density=3\\S+ targetDensity=3\\S+ visibleChunks=2 fill=1.000 "));
}

TEST_F(TwoChunks, UniformQuotasCutBothAlike) {
    View view(scene, withBudget(100, BudgetRule::uniform));
    EXPECT_NEAR(view.draw(camera).budget.scale, 0.618, 0.007);
    EXPECT_THAT(quotasOf(view), testing::ElementsAre(49, 49));
}

TEST_F(TwoChunks, TheLastFifthOfACutChunkFadesAndAWholeOneHasNoBand) {
    View view(scene, withBudget(100, BudgetRule::density));
    view.draw(camera);
    EXPECT_THAT(alphasOf(view, 0), testing::Each(testing::FloatNear(0.8F, 0.08F)));
    const std::vector<float> cut = alphasOf(view, 1);
    for (int rank = 0; rank < 80; ++rank)
        EXPECT_NEAR(cut[rank], 0.8 * std::clamp((18 - rank) / 4.0, 0.0, 1.0), 0.01) << rank;
}

TEST_F(TwoChunks, AFrameThatJustFitsIsWhole) {
    for (const BudgetRule rule : kRules) {
        const FrameStats fits = statsOf(withBudget(160, rule), camera);
        EXPECT_EQ(fits.drawn, 160);
        EXPECT_EQ(fits.budget.grant, 160);
        EXPECT_EQ(fits.budget.density, BudgetStats::kWhole);
        EXPECT_EQ(statsOf(withBudget(159, rule), camera).budget.grant, 155);
    }
}

TEST_F(TwoChunks, ACapFallsAtOnceAndClimbsByDegrees) {
    View view(scene, withBudget(140, BudgetRule::density));
    const double high = view.draw(camera).budget.density;
    view.setOptions(withBudget(20, BudgetRule::density));
    const FrameStats fallen = view.draw(camera);
    EXPECT_EQ(fallen.budget.density, fallen.budget.targetDensity);
    EXPECT_EQ(fallen.drawn, 19);

    view.setOptions(withBudget(140, BudgetRule::density));
    const std::vector<FrameStats> frames = drawUntilSettled(view, camera);
    double expected = fallen.budget.density;
    for (const FrameStats& frame : frames) {
        expected = std::min(high, expected + std::max(0.1 * expected, 0.05 * high));
        EXPECT_NEAR(frame.budget.density / expected, 1, 1e-3);
    }
    EXPECT_PRED3(isWithin, frames.size(), 17, 21);
}

TEST_F(TwoChunks, ASceneThatStartsToFitClimbsToWholeAndStaysThere) {
    View view(scene, withBudget(100, BudgetRule::density));
    view.draw(camera);
    view.setOptions(withBudget(1000, BudgetRule::density));
    const std::vector<FrameStats> frames = drawUntilSettled(view, camera);
    EXPECT_LT(frames.front().drawn, 110);
    EXPECT_LT(frames.size(), 22);
    EXPECT_EQ(frames.back().budget.density, BudgetStats::kWhole);

    // However dense a newcomer is.
    scene.add(*scene.asset(entities[0]), {Transform::compose({600, 10, 1}, {}, {0.01, 0.01, 1})});
    EXPECT_EQ(view.draw(camera).budget.quota, 240);
}

TEST_F(TwoChunks, TheFirstFrameAfterACutOrAnEmptySceneTakesItsTarget) {
    View view(scene, withBudget(20, BudgetRule::density));
    view.draw(camera);
    view.setOptions(withBudget(100, BudgetRule::density));
    view.cut();
    EXPECT_EQ(view.draw(camera).drawn, 98);

    const Asset asset = *scene.asset(entities[0]);
    for (const Entity entity : entities)
        scene.detach(entity);
    view.draw(camera);
    for (const Entity entity : entities)
        scene.attach(entity, asset);
    view.setOptions(withBudget(150, BudgetRule::density));
    EXPECT_EQ(view.draw(camera).drawn, 147);
}

TEST_F(Budget, EntitiesThatAreNeverCutAreServedFirst) {
    const Entity cookedGlobe = scene.addSource(globeFile()).front();
    scene.add(scene.upload(randomSplats({.count = 3000})));
    scene.add(scene.upload(randomSplats({.count = 500})), {movedBy({0, 0, -100})});
    const FrameStats shared = statsOf(withBudget(5000));
    EXPECT_EQ(shared.budget.reserved, 3000);
    EXPECT_EQ(shared.budget.grant, 1900);
    EXPECT_PRED3(isWithin, shared.budget.quota, 1800, 1900);

    // The budget is raised to hold them all, and what is out of view leaves room.
    const FrameStats raised = statsOf(withBudget(1000));
    EXPECT_EQ(raised.budget.capacity, 3500);
    EXPECT_EQ(raised.budget.grant, 430);

    scene.setOptions(cookedGlobe, {.neverCut = true});
    EXPECT_EQ(statsOf(withBudget(1000)).budget.reserved, 3000 + kGlobeSplats);
}

TEST_F(Budget, FollowsTheProfileTheQualityTheMemoryAndTheScene) {
    const auto capacityOf = [](const SceneOptions& options, const DetailOptions& detail, int globes = 400) {
        Scene crowd(testDevice(), options);
        const Asset asset = crowd.load(globeFile());
        for (int i = 0; i < globes; ++i)
            crowd.add(asset, {movedBy({0, 0, -100})});
        return View(crowd, {.detail = detail}).draw(kGlobeCamera).budget.capacity;
    };
    EXPECT_EQ(capacityOf({}, {}), 6'000'000);
    EXPECT_EQ(capacityOf({}, {.quality = Quality::medium}), 3'000'000);
    EXPECT_EQ(capacityOf({.profile = Profile::mobile}, {}), 1'000'000);
    EXPECT_EQ(capacityOf({.profile = Profile::mobile}, {.quality = Quality::low}), 250'000);
    EXPECT_EQ(capacityOf({.profile = Profile::mobile}, {.budget = 1'234'567}), 1'234'567);
    EXPECT_EQ(capacityOf({.memory = 20'000'000}, {}), 100'000);
    EXPECT_EQ(capacityOf({}, {}, 2), 2 * kGlobeSplats);
}

TEST_F(Budget, HoldsThroughAnyMotionAndAnyChange) {
    const Asset asset = scene.load(globeFile());
    std::vector<Entity> entities;
    for (const double x : {-2.5, 0.0, 2.5})
        entities.push_back(scene.add(asset, {movedBy({x, 0, 0})}));
    std::mt19937 random(1);
    const auto between = [&](double low, double high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    for (const BudgetRule rule : kRules) {
        View view(scene);
        std::uint64_t budget = 0;
        std::uint64_t fullest = 0;
        Camera camera = cameraAt({0, -1, -5}, 96, 64);
        for (int frame = 0; frame < 90; ++frame) {
            if (frame % 30 == 0)
                view.setOptions(withBudget(budget = frame == 30 ? 150 : 9000, rule));
            if (frame % 7 == 0)
                scene.attach(entities[frame % 3], asset);
            const Vec3 eye{camera.position[0] + between(-0.4, 0.4), -1,
                           camera.position[2] + between(-0.2, 0.25)};
            camera.lookAt(eye, {between(-3, 3), 0, 0}, {0, -1, 0});
            const FrameStats stats = view.draw(camera);
            ASSERT_LE(stats.budget.quota, budget) << frame;
            ASSERT_LE(stats.drawn, stats.budget.quota);
            ASSERT_EQ(stats.overflow, 0);
            fullest = std::max(fullest, stats.budget.quota);
        }
        EXPECT_GT(fullest, 8500);
    }
}

TEST_F(Budget, NoBudgetDrawsEveryChunkWholeFromTheNextFrame) {
    scene.addSource(globeFile());
    ViewOptions options = withBudget(2000);
    View view(scene, options);
    view.draw(kGlobeCamera);
    options.debug.noBudget = true;
    view.setOptions(options);
    const FrameStats stats = view.draw(kGlobeCamera);
    EXPECT_EQ(stats.budget.capacity, kGlobeSplats);
    EXPECT_EQ(stats.drawn, statsOf(kFullQuality).drawn);
    EXPECT_TRUE(view.layer() == layerOf(kEverySplat));
}

TEST_F(Budget, ChunksThatNoCullDroppedAreCutFirst) {
    const Asset asset = scene.load(globeFile());
    scene.add(asset);
    scene.add(asset, {movedBy({0, 0, -100})});
    ViewOptions options = withBudget(kGlobeSplats + 1000, BudgetRule::density);
    options.debug.noChunkCull = true;
    EXPECT_EQ(statsOf(options).budget.visibleChunks, 2 * globeChunks());
    EXPECT_TRUE(layerOf(options) == layerOf(kEverySplat));
}

TEST_F(Budget, ByErrorBeatsByAreaWhichBeatsUniform) {
    const Asset asset = scene.load(globeFile());
    scene.add(asset);
    scene.add(asset, {movedBy({-4, 2, 9})});
    const std::vector<float> full = layerOf(kFullQuality);
    const auto scoreOf = [&](const ViewOptions& options) { return psnrOf(layerOf(options), full); };
    const double byArea = scoreOf(withBudget(10'000, BudgetRule::density));
    EXPECT_GT(byArea, scoreOf(withBudget(10'000, BudgetRule::uniform)) + 1);

    ViewOptions options = withBudget(10'000);
    EXPECT_GT(scoreOf(options), byArea + 3);
    options.debug.noVisibility = true;
    EXPECT_LT(scoreOf(options), scoreOf(withBudget(10'000)) - 2);
}

TEST_F(Budget, ACutChunkDoesNotThinOut) {
    scene.addSource(globeFile());
    const auto coverageOf = [&](ViewOptions options) {
        options.debug = {.noVisibility = true, .levelMode = LevelMode::fineOnly};
        return meanCoverage({layerOf(options), std::vector<float>(160UL * 128)});
    };
    const double full = coverageOf(kFullQuality);
    EXPECT_LT(coverageOf(withBudget(1500, BudgetRule::density)), 0.85 * full);
    EXPECT_NEAR(coverageOf(withBudget(1500)) / full, 1, 0.06);
}

TEST_F(Budget, TheWorkingSetFollowsTheBudgetAndNotTheScene) {
    const Asset asset = scene.load(globeFile());
    for (int i = 0; i < 20; ++i)
        scene.add(asset, {movedBy({0, 0, 2.0 * i})});
    {
        View view(scene, withBudget(50'000));
        view.settle(kGlobeCamera);
        EXPECT_GT(scene.memory().views, 50'000 * 40);
        EXPECT_LT(scene.memory().views, 50'000 * 100 + 160 * 128 * 13);
    }
    EXPECT_EQ(scene.memory().views, 0);
}

TEST_F(Budget, GivesWayUnderACeilingThatLargeSplatsWouldBreak) {
    const std::string large = cooked(randomSplats({.count = 20'000, .minLogScale = -2, .maxLogScale = -1}));
    for (std::uint64_t ceiling = 1 << 20; ceiling < 3 << 19; ceiling += 1 << 15) {
        Scene tight(testDevice(), {.memory = ceiling});
        tight.addSource(large);
        const FrameStats stats = View(tight).draw(cameraAt({0, 0, -2}, 320, 240));
        EXPECT_EQ(stats.overflow, 0) << ceiling;
        EXPECT_LE(stats.gpuBytes, ceiling);
        EXPECT_PRED3(isWithin, stats.drawn, 100, stats.budget.capacity);
        EXPECT_LT(stats.budget.capacity, ceiling / 400);
    }
}

TEST_F(Budget, ComesBackWhenTheSplatsAreSmallAgain) {
    Scene tight(testDevice(), {.memory = 1 << 20});
    tight.addSource(cooked(randomSplats({.count = 20'000, .minLogScale = -2, .maxLogScale = -1})));
    const Camera far = cameraAt({0, 0, -100}, 320, 240);
    const std::uint64_t usual = View(tight).draw(far).budget.capacity;
    View view(tight);
    ASSERT_LT(view.draw(cameraAt({0, 0, -2}, 320, 240)).budget.capacity, usual / 4);
    view.draw(far);
    EXPECT_GT(view.draw(far).budget.capacity, usual * 3 / 4);
}

TEST_F(Budget, AnOverflowIsReportedOnceForEachChange) {
    std::vector<std::string> errors;
    Scene tight(testDevice(),
                {.memory = 2 << 20, .onError = [&](const Error& e) { errors.emplace_back(e.what()); }});
    tight.add(tight.upload(randomSplats({.count = 40'000, .maxLogScale = -6})));
    View view(tight);
    const FrameStats stats = view.draw(cameraAt({0, 0, -4}));
    ASSERT_GT(stats.overflow, 0);
    view.draw(cameraAt({0, 0, -4}));
    EXPECT_THAT(errors, testing::ElementsAre(testing::HasSubstr(std::to_string(stats.overflow))));
    EXPECT_THAT(stats.profileLine(), testing::HasSubstr("overflow=" + std::to_string(stats.overflow)));
}

TEST_F(Budget, AStillThatLacksSplatsFailsUnlessLossIsAllowed) {
    const Splats splats = randomSplats({.count = 40'000, .maxLogScale = -6});
    const Camera camera = cameraAt({0, 0, -4});
    Scene tight(testDevice(), {.memory = 2 << 20});
    const Entity entity = tight.add(tight.upload(splats));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "splats found no room: this view would take about",
                            [&] { View(tight).settle(camera); }));
    Warnings warnings;
    EXPECT_GT(View(tight, {.allowLoss = true}).settle(camera, warnings.control()).overflow, 0);
    EXPECT_THAT(warnings.text, testing::HasSubstr("found no room"));

    tight.detach(entity);
    tight.attach(entity, tight.load(cooked(splats)));
    EXPECT_PRED3(isWithin, View(tight).settle(camera).drawn, 100, 20'000);
}

} // namespace
} // namespace stipple::test
