// Progressive assets.

#include "load/wide_record.hpp"
#include "scene/scene_fixture.hpp"
#include "support/eventually.hpp"
#include "support/random_splats.hpp"

#include <atomic>
#include <bit>
#include <thread>

namespace stipple::test {
namespace {

constexpr std::array kTierSplats{kGlobeSplats, kGlobeSplats / 4, kGlobeSplats / 16};

class Tiers : public SceneTest {
protected:
    static Camera from(double distance) { return cameraAt({0, 0, -distance}, 160, 128); }

    static ViewOptions byDistance(bool fades = false) {
        return {.detail = {.maxOverdraw = 0}, .debug = {.noFades = !fades}, .keepLayer = true};
    }

    const TierSet set{globeTiers(), {5, 15, Bounds::kInfinity}};
};

TEST_F(Tiers, TheCoarsestComesFirstAndFinerOnesWhenTheyAreWanted) {
    const Asset asset = scene.load(set);
    const Entity entity = scene.add(asset);
    const std::uint64_t coarsest = asset.gpuBytes();
    EXPECT_LT(coarsest, kTierSplats[2] * 30);
    EXPECT_EQ(asset.splatCount(), kGlobeSplats);
    EXPECT_EQ(scene.bounds(entity).max, scene.load(globeTiers() + "_lod0.untoldgs").bounds().max);

    View view(scene, byDistance());
    EXPECT_EQ(drawUntilSettled(view, from(30)).front().drawn, kTierSplats[2]);
    EXPECT_EQ(asset.gpuBytes(), coarsest);
    FrameStats stats = view.draw(from(3));
    EXPECT_EQ(stats.drawn, kTierSplats[2]);
    while (!stats.settled)
        stats = view.draw(from(3));
    EXPECT_EQ(stats.drawn, kTierSplats[0]);

    // The finest is kept, and the middle one has not been read.
    const std::uint64_t read = scene.bytesRead();
    view.draw(from(30));
    EXPECT_EQ(view.draw(from(3)).drawn, kTierSplats[0]);
    EXPECT_EQ(scene.bytesRead(), read);
    EXPECT_LT(asset.gpuBytes(), (kTierSplats[0] + kTierSplats[2]) * 26);
}

TEST_F(Tiers, FollowTheDistanceItsBiasAndAForcedChoice) {
    const Entity entity = scene.add(scene.load(set));
    for (const auto& [distance, tier] : {std::pair{4.9, 0}, {5.1, 1}, {14.9, 1}, {15.1, 2}})
        EXPECT_EQ(statsOf(byDistance(), from(distance)).drawn, kTierSplats[tier]) << distance;
    EXPECT_EQ(statsOf({.detail = {.tierBias = 2, .maxOverdraw = 0}}, from(3)).drawn, kTierSplats[1]);
    EXPECT_EQ(statsOf(kAsTrained, from(30)).drawn, kTierSplats[0]);

    View view(scene, byDistance());
    for (const auto& [distance, tier] : {std::pair{6.0, 1}, {4.6, 1}, {4.4, 0}, {4.9, 0}})
        EXPECT_EQ(view.draw(from(distance)).drawn, kTierSplats[tier]) << distance;
    scene.setOptions(entity, {.forcedTier = 7});
    EXPECT_EQ(view.draw(from(3)).drawn, kTierSplats[2]);
}

TEST_F(Tiers, OverdrawCoarsensAFarEntityButNeverANearOne) {
    scene.add(scene.load(TierSet{globeTiers(), {1000, 2000, 3000}}));
    EXPECT_EQ(statsOf({}, from(3)).drawn, kTierSplats[0]);
    EXPECT_EQ(statsOf({}, from(30)).drawn, kTierSplats[1]);
    EXPECT_EQ(statsOf({}, from(300)).budget.capacity, kTierSplats[2]);
    EXPECT_EQ(statsOf({.detail = {.maxOverdraw = 1e-6F}}, from(1.5)).budget.capacity, kTierSplats[0]);
}

TEST_F(Tiers, CrossFadeWithinTheBudget) {
    scene.add(scene.load(set));
    View view(scene, byDistance(true));
    view.settle(from(4));
    std::vector<float> last = view.layer();
    ViewOptions coarser = byDistance(true);
    coarser.detail.tierBias = 2;
    const double pop = psnrOf(last, layerOf(coarser, from(4)));
    view.setOptions(coarser);
    for (int frame = 1; frame <= 32; ++frame) {
        const FrameStats stats = view.draw(from(4));
        EXPECT_EQ(stats.budget.quota, kTierSplats[1] + (frame < 32 ? kTierSplats[0] : 0)) << frame;
        EXPECT_GT(psnrOf(view.layer(), last), pop + 12) << frame;
        last = view.layer();
    }

    view.setOptions({.detail = {.budget = 5000, .maxOverdraw = 0}});
    for (const FrameStats& frame : drawUntilSettled(view, from(3)))
        ASSERT_LE(frame.drawn, 5000);
}

TEST_F(Tiers, EachViewAndEntityChoosesForItselfAndTheTintShowsIt) {
    const Asset asset = scene.load(set);
    scene.add(asset);
    ViewOptions options = byDistance();
    options.debug.tint = Tint::tier;
    for (const auto& [distance, tier] : {std::pair{4.0, 0}, {10.0, 1}, {20.0, 2}}) {
        const std::vector<float> layer = layerOf(options, from(distance));
        for (int channel = 0; channel < 3; ++channel)
            EXPECT_EQ(layer[4 * (64 * 160 + 80) + channel] > 0, channel == tier) << distance;
    }
    scene.add(asset, {movedBy({0, 0, 20})});
    EXPECT_EQ(statsOf(byDistance(), from(4)).drawn, kTierSplats[0] + kTierSplats[2]);
}

TEST_F(Tiers, ABoxThatTheCallerGaveIsLeftAloneAndRulesTheDistance) {
    TierSet boxed = set;
    boxed.entityBounds = Bounds{{-1, -1, 9}, {1, 1, 11}};
    const Entity entity = scene.add(scene.load(boxed), {.splatToEntity = movedBy({0.1, 0, 0})});
    EXPECT_EQ(scene.bounds(entity).min, boxed.entityBounds->min);
    EXPECT_EQ(statsOf(byDistance(), from(4)).drawn, kTierSplats[1]);
}

TEST_F(Tiers, OneThatFailsIsReportedOnceAndTheRestGoOn) {
    const TempFolder folder;
    for (const std::string ending : {"_lod0.untoldgs", "_lod1.untoldgs", "_lod2.untoldgs"})
        std::filesystem::copy(globeTiers() + ending, folder / ("g" + ending));
    std::atomic<int> errors = 0;
    Scene watched(testDevice(), {.onError = [&](const Error&) { ++errors; }});
    watched.add(watched.load(TierSet{folder / "g", set.maxDistances}));
    std::filesystem::remove(folder / "g_lod0.untoldgs");

    View view(watched, byDistance());
    EXPECT_EQ(drawUntilSettled(view, from(3)).back().drawn, kTierSplats[1]);
    EXPECT_TRUE(throwsError(ErrorKind::io, "g_lod0", [&] { view.settle(from(3)); }));
    EXPECT_EQ(errors, 1);
}

TEST_F(Tiers, OneOfALaterCookIsNotMixedIn) {
    const TempFolder folder;
    const std::string source = globeTiers() + "_lod2.untoldgs";
    cook(source, folder / "g.untoldgs", {.tiers = 3, .effort = 0});
    scene.add(scene.load(TierSet{folder / "g", set.maxDistances}));
    cook(source, folder / "g.untoldgs", {.transform = {.translation = {0.5, 0, 0}}, .tiers = 3, .effort = 0});
    EXPECT_TRUE(
        throwsError(ErrorKind::corrupt, "has changed", [&] { View(scene, byDistance()).settle(from(3)); }));
}

TEST_F(Tiers, FinerOnesAreReachedAsTheCoarsestWasAndTriedAgainAfterAnOutage) {
    std::atomic<bool> isDown = false;
    const auto open = [&](const std::string& name) {
        if (isDown)
            throw Error(ErrorKind::io, name + ": the archive is away");
        return nullptr;
    };
    scene.add(scene.load(set, {}, {.access = {.open = open}}));
    View view(scene, byDistance());
    isDown = true;
    EXPECT_TRUE(throwsError(ErrorKind::io, "the archive is away", [&] { view.settle(from(3)); }));
    isDown = false;
    EXPECT_TRUE(eventually([&] { return view.draw(from(3)).drawn == kTierSplats[0]; },
                           std::chrono::milliseconds(500)));
}

TEST_F(Tiers, ACameraThatBacksAwayKeepsTheFinerOneUntilTheNextHasCome) {
    scene.add(scene.load(set));
    View view(scene, byDistance());
    view.settle(from(3));
    EXPECT_EQ(view.draw(from(10)).drawn, kTierSplats[0]);
    EXPECT_EQ(drawUntilSettled(view, from(10)).back().drawn, kTierSplats[1]);
}

TEST_F(Tiers, ALoadIsGivenUpWhenTheCameraHasLeftAndThatIsNoFailure) {
    std::atomic<bool> isHeldUp = false;
    std::atomic<int> attempts = 0;
    const auto open = [&](const std::string&) {
        ++attempts;
        isHeldUp.wait(true);
        return nullptr;
    };
    std::atomic<int> errors = 0;
    Scene watched(testDevice(), {.onError = [&](const Error&) { ++errors; }});
    const Asset asset = watched.load(set, {}, {.access = {.open = open}});
    watched.add(asset);
    View view(watched, byDistance());

    isHeldUp = true;
    attempts = 0;
    view.draw(from(3));
    EXPECT_TRUE(eventually([&] { return attempts > 0; }));
    view.draw(from(30));
    isHeldUp = false;
    isHeldUp.notify_all();
    EXPECT_EQ(view.settle(from(10)).drawn, kTierSplats[1]);
    EXPECT_LT(asset.gpuBytes(), kTierSplats[0] * 16);

    EXPECT_EQ(view.settle(from(3)).drawn, kTierSplats[0]);
    EXPECT_EQ(errors, 0);
}

TEST_F(Tiers, TheNearestEntitiesGetTheirsFirst) {
    std::atomic<bool> isHeldUp = false;
    std::atomic<unsigned> begun = 0;
    for (int place = 0; place < 8; ++place) {
        const auto open = [&, place](const std::string&) {
            begun |= isHeldUp ? 1U << place : 0;
            isHeldUp.wait(true);
            return nullptr;
        };
        scene.add(scene.load(set, {}, {.access = {.open = open}}), {movedBy({place - 7.0, 0, 0})});
    }
    View view(scene, byDistance());
    isHeldUp = true;
    view.draw(from(10));
    EXPECT_TRUE(eventually([&] { return std::popcount(begun.load()) == 3; }));
    EXPECT_EQ(begun, 0b11100000);
    isHeldUp = false;
    isHeldUp.notify_all();
    view.settle(from(10));
}

/// A row of sets whose finest tiers are together larger than the ceiling.
class TierTour : public Tiers, public testing::WithParamInterface<std::uint64_t> {
protected:
    static constexpr std::uint64_t kCeiling = 12 << 20;
    static constexpr int kStops = 40;

    TierTour() {
        for (int stop = 0; stop < kStops; ++stop)
            small.add(assets.emplace_back(small.load(set)), {movedBy({20.0 * stop, 0, 0})});
    }

    static Camera before(int stop) {
        Camera camera = from(3);
        camera.position[0] = 20 * stop;
        return camera;
    }

    Scene small{testDevice(), {.memory = kCeiling, .pageAbove = GetParam()}};
    std::vector<Asset> assets;
};

TEST_P(TierTour, ThoseLeftLongestAgoAreClosedUnlessAnotherViewShowsThem) {
    const std::uint64_t coarsest = assets[0].gpuBytes();
    View resting(small, byDistance());
    resting.settle(before(1));
    View view(small, byDistance());
    view.settle(before(0));
    const std::vector<float> first = view.layer();
    for (int stop = 1; stop < kStops; ++stop) {
        const FrameStats stats = view.settle(before(stop));
        ASSERT_EQ(stats.drawn, kTierSplats[0]) << stop << ": " << stats.profileLine();
    }

    std::uint64_t idle = 0;
    for (const Asset& asset : std::span(assets).subspan(2, kStops - 3))
        idle += asset.gpuBytes() - coarsest;
    EXPECT_TRUE(isWithin(idle, kCeiling / 16, kCeiling / 8)) << idle;
    EXPECT_EQ(assets[0].gpuBytes(), coarsest);

    const std::uint64_t read = small.bytesRead();
    EXPECT_EQ(resting.draw(before(1)).drawn, kTierSplats[0]);
    EXPECT_EQ(view.settle(before(kStops - 2)).drawn, kTierSplats[0]);
    EXPECT_EQ(small.bytesRead(), read);
    view.settle(before(0));
    EXPECT_EQ(view.layer(), first);
}

INSTANTIATE_TEST_SUITE_P(WholeAndPaged, TierTour, testing::Values(UINT64_MAX, kTierSplats[1] * 16));

TEST_F(Tiers, AFineOneGoesWhenItsEntityIsHiddenOrRemovedOrItsViewCloses) {
    // The finest is more than the eighth that idle ones may take.
    Scene small(testDevice(), {.memory = 5 << 19});
    const Asset asset = small.load(set);
    const std::uint64_t coarsest = asset.gpuBytes();
    const Entity entity = small.add(asset);
    std::optional<View> view(std::in_place, small, byDistance());
    const std::vector<std::function<void()>> leavings{[&] { view.emplace(small, byDistance()); },
                                                      [&] { small.setOptions(entity, {.opacityScale = 0}); },
                                                      [&] { small.remove(entity); }};
    for (const std::function<void()>& leave : leavings) {
        small.setOptions(entity, {});
        view->settle(from(3));
        ASSERT_GT(asset.gpuBytes(), coarsest + (5 << 19) / 8);
        leave();
        if (&leave != leavings.data())
            view->draw(from(3));
        EXPECT_TRUE(eventually([&] { return asset.gpuBytes() == coarsest; })) << &leave - leavings.data();
    }
}

TEST_F(Tiers, IdleOnesGiveWayToPressureAndToLoads) {
    Scene small(testDevice(), {.memory = 4 << 20});
    const Asset asset = small.load(set);
    const std::uint64_t coarsest = asset.gpuBytes();
    small.add(asset);
    const auto visit = [&] {
        View(small, byDistance()).settle(from(3));
        ASSERT_GT(asset.gpuBytes(), coarsest);
    };
    visit();
    small.relieveMemory(MemoryPressure::warning);
    EXPECT_EQ(asset.gpuBytes(), coarsest);

    const std::uint64_t room = (4 << 20) - small.memory().pool;
    visit();
    const std::uint64_t idle = asset.gpuBytes() - coarsest;
    const std::size_t count = (room - idle / 2) / sizeof(WideRecord);
    EXPECT_EQ(small.upload(randomSplats({.count = count, .shDegree = 0})).splatCount(), count);
    EXPECT_EQ(asset.gpuBytes(), coarsest);
}

TEST_F(Tiers, RemovalFreesThemAll) {
    const Entity entity = scene.add(scene.load(set));
    View view(scene, byDistance());
    for (const double distance : {3, 10})
        view.settle(from(distance));
    scene.remove(entity);
    // A worker may not quite have let go yet.
    for (int wait = 0; wait < 1000 && scene.memory().pool > 0; ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    EXPECT_EQ(scene.memory().pool, 0);
    EXPECT_EQ(view.draw(from(3)).drawn, 0);
}

TEST_F(Tiers, ASceneFileNamesThemAndTheirEntitiesShareThem) {
    const TempFolder folder;
    const std::string tiers =
        R"("splat": ")" + globeTiers() + R"(_lod0.untoldgs", "maxDistances": [5, 15, null])";
    const std::vector<Entity> entities = scene.addSource(
        folder.write("a.scene.json",
                     R"({"entities": [{)" + tiers + R"(, "exposureOffsetEV": -1.5}, {)" + tiers +
                         R"(, "alignment": {"translation": [0, 0, 20], "yawDegrees": 30, "scale": 2}}]})"));
    EXPECT_EQ(statsOf(byDistance(), from(4)).drawn, kTierSplats[0] + kTierSplats[2]);
    EXPECT_EQ(scene.asset(entities[0])->gpuBytes(), scene.asset(entities[1])->gpuBytes());
    EXPECT_EQ(scene.options(entities[0]).exposureOffsetEv, -1.5);
    EXPECT_EQ(scene.options(entities[1]).splatToEntity, (Alignment{{0, 0, 20}, 30, 2}.toTransform()));
}

TEST_F(Tiers, ASetThatMakesNoSenseIsRefused) {
    const auto load = [&](const std::vector<double>& distances) {
        return [this, distances] { scene.load(TierSet{globeTiers(), distances}); };
    };
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "fall", load({5, 4, 9})));
    EXPECT_TRUE(throwsError(ErrorKind::io, "_lod3", load({1, 2, 3, 4})));
}

} // namespace
} // namespace stipple::test
