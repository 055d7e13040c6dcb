// The ways in which an asset comes to an entity, and leaves it.

#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <future>
#include <mutex>
#include <thread>

namespace stipple::test {
namespace {

using Loading = SceneTest;

/// Under MinGW, GCC 12's std::latch may sleep through its count.
class Signal {
public:
    void give() { given_.set_value(); }
    void wait() const { heard_.wait(); }

private:
    std::promise<void> given_;
    std::shared_future<void> heard_ = given_.get_future();
};

/// Holds a load at its first report of progress until it is opened.
struct Gate {
    AsyncOptions options() {
        return {.control = {.onProgress = [this](const Progress&) {
                    std::call_once(first, [&] { reached.give(); });
                    opened.wait();
                }}};
    }

    std::once_flag first;
    Signal reached;
    Signal opened;
};

TEST_F(Loading, InTheBackgroundEndsAsAtOnce) {
    const Entity entity = scene.add({movedBy({0.2, 0, 0})});
    Gate gate;
    AsyncOptions options = gate.options();
    options.opacityScale = 0.5F;
    bool succeeded = false;
    options.onDone = [&](const Error* error) { succeeded = !error; };
    std::future<void> done = scene.attachAsync(entity, globeFile(), options);
    gate.reached.wait();
    EXPECT_EQ(statsOf({}).drawn, 0);
    EXPECT_FALSE(scene.asset(entity));
    gate.opened.give();
    done.get();
    EXPECT_TRUE(succeeded);
    const std::vector<float> layer = layerOf({});

    scene.remove(entity);
    scene.add(scene.load(globeFile()), {movedBy({0.2, 0, 0}), 0.5F});
    EXPECT_TRUE(layerOf({}) == layer);
}

TEST_F(Loading, OneThatHasTakenNoMemoryYetCountsWhenAnotherIsPlanned) {
    // Either file takes under half of the ceiling, and both together over half.
    const std::uint64_t bytes = scene.load(globeFile()).gpuBytes();
    Scene small(testDevice(), {.memory = bytes * 5 / 2});
    const TempFolder folder;
    const std::string ply = savePly(randomSplats({.count = bytes / 120, .shDegree = 3}), folder / "a.ply");
    Gate gate;
    std::future<void> done = small.attachAsync(small.add(), ply, gate.options());
    gate.reached.wait();
    EXPECT_EQ(small.memory().pool, 0);
    EXPECT_TRUE(small.load(globeFile()).isStreamed());
    gate.opened.give();
    done.get();
}

TEST_F(Loading, AFailureIsToldBothWaysAndLeavesTheEntityAsItWas) {
    const Entity entity = scene.addSource(globeFile()).front();
    std::string told;
    std::future<void> done = scene.attachAsync(
        entity, "missing.ply",
        {.opacityScale = 0.0F, .onDone = [&](const Error* error) { told = error->what(); }});
    EXPECT_TRUE(throwsError(ErrorKind::io, "missing.ply", [&] { done.get(); }));
    EXPECT_NE(told.find("missing.ply"), std::string::npos);
    EXPECT_EQ(statsOf(kFullQuality).budget.quota, kGlobeSplats);
}

TEST_F(Loading, OneThatIsNoLongerWantedIsDiscarded) {
    const std::vector<std::function<void(Entity)>> changesOfMind{
        [&](Entity entity) { scene.remove(entity); }, [&](Entity entity) { scene.detach(entity); },
        [&](Entity entity) { scene.attach(entity, scene.upload({})); }};
    for (const auto& changeOfMind : changesOfMind) {
        const Entity entity = scene.add();
        Gate gate;
        std::future<void> done = scene.attachAsync(entity, globeFile(), gate.options());
        gate.reached.wait();
        changeOfMind(entity);
        gate.opened.give();
        EXPECT_TRUE(throwsError(ErrorKind::cancelled, "", [&] { done.get(); }));
        EXPECT_EQ(scene.memory().pool, 0);
    }
}

TEST_F(Loading, TheLaterOfTwoWinsWhicheverEndsFirst) {
    const Entity entity = scene.add();
    Gate gate;
    std::future<void> earlier = scene.attachAsync(entity, globeFile(), gate.options());
    gate.reached.wait();
    scene.attachAsync(entity, globeTiers() + "_lod1.untoldgs").get();
    gate.opened.give();
    EXPECT_TRUE(throwsError(ErrorKind::cancelled, "", [&] { earlier.get(); }));
    EXPECT_EQ(scene.asset(entity)->splatCount(), kGlobeSplats / 4);
}

TEST_F(Loading, ClosingASceneEndsItsLoadsEvenFromTheirOwnCallback) {
    std::vector<std::future<void>> loads(20);
    {
        Scene closing(testDevice());
        for (std::future<void>& load : loads)
            load = closing.attachAsync(closing.add(), globeFile());
    }
    for (const std::future<void>& load : loads)
        EXPECT_EQ(load.wait_for(std::chrono::seconds(0)), std::future_status::ready);

    std::optional<Scene> last(testDevice());
    Signal started;
    std::future<void> done = last->attachAsync(last->add(), globeFile(), {.onDone = [&](const Error*) {
                                                   started.wait();
                                                   last.reset();
                                               }});
    started.give();
    done.get();
    EXPECT_FALSE(last);
}

TEST_F(Loading, InTwoPhasesChangesNothingUntilTheSecond) {
    const Entity entity = scene.add();
    std::optional<Asset> asset =
        std::async(std::launch::async, [&] { return scene.load(globeFile()); }).get();
    EXPECT_EQ(statsOf({}).drawn, 0);

    scene.attach(entity, *asset, 0.0F);
    asset.reset();
    EXPECT_EQ(statsOf({}).budget.testedChunks, 0);
    EXPECT_GE(scene.memory().pool, scene.asset(entity)->gpuBytes());
    scene.setOptions(entity, {});
    EXPECT_EQ(statsOf(kFullQuality).drawn, kGlobeSplats);
    scene.detach(entity);
    EXPECT_EQ(scene.memory().pool, 0);
}

TEST_F(Loading, ViewsDrawWholeFramesWhileOtherThreadsLoadAndRemove) {
    const Entity entity = scene.addSource(globeFile()).front();
    const std::vector<float> expected = layerOf(kFullQuality);
    const std::string other = cooked(randomSplats({.count = 20'000, .shDegree = 1}));
    std::vector<std::future<void>> viewers(2);
    for (std::future<void>& viewer : viewers)
        viewer = std::async(std::launch::async, [&] {
            View view(scene, kFullQuality);
            for (int frame = 0; frame < 15; ++frame) {
                view.draw(kGlobeCamera);
                EXPECT_TRUE(view.layer() == expected);
            }
        });
    // Each turn frees the splats that are being drawn, and loads others into what it can.
    while (viewers[0].wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        scene.attach(entity, scene.load(globeFile()));
        scene.load(other);
    }
}

TEST_F(Loading, APathWithoutAnExtensionIsCookedBeforeItIsPly) {
    const TempFolder folder;
    savePly(randomSplats({.count = 10}), folder / "chair.ply");
    EXPECT_EQ(scene.load(folder / "chair").splatCount(), 10);
    std::filesystem::copy(globeFile(), folder / "chair.untoldgs");
    EXPECT_EQ(scene.load(folder / "chair").splatCount(), kGlobeSplats);
}

TEST_F(Loading, AnAssetOverItsLimitIsRefused) {
    Scene limited(testDevice(), {.maxCookedSplats = kGlobeSplats - 1, .maxUncookedSplats = 100});
    EXPECT_TRUE(throwsError(ErrorKind::limit, "exceeds maximum 16383", [&] { limited.load(globeFile()); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "exceeds maximum 16383",
                            [&] { limited.load({globeTiers(), {1, 2, 3}}); }));
    EXPECT_TRUE(throwsError(ErrorKind::limit, "exceeds maximum 100",
                            [&] { limited.upload(randomSplats({.count = 101})); }));
    EXPECT_EQ(limited.upload(randomSplats({.count = 100})).splatCount(), 100);

    // Zeros take no room on the disk.
    const TempFolder folder;
    const std::string large = folder.write("large.splat", std::string(28, '\0').append("\xff\x80\x80\x80"));
    std::filesystem::resize_file(large, 32 * 5'242'881UL);
    Scene mobile(testDevice(), {.profile = Profile::mobile});
    EXPECT_TRUE(throwsError(ErrorKind::limit, "exceeds maximum 5242880", [&] { mobile.load(large); }));
}

TEST_F(Loading, SplatToEntityMovesTheSplatsAndOutlivesThem) {
    const Transform world = Transform::compose({0.1, 0, 0.4}, Quaternion::fromEulerDegrees({10, 0, 0}));
    const Transform alignment = Alignment{{0.3, 0, 0}, 90, 0.5}.toTransform();
    const Asset asset = scene.load(globeFile());
    const Entity entity = scene.add(asset, {world * alignment});
    const std::vector<float> expected = layerOf(kFullQuality);

    scene.setOptions(entity, {.transform = world, .splatToEntity = alignment});
    scene.detach(entity);
    EXPECT_TRUE(scene.bounds(entity).empty());
    scene.attach(entity, asset);
    EXPECT_TRUE(layerOf(kFullQuality) == expected);
    EXPECT_NEAR(scene.bounds(entity).min[0], 0.3 - 0.5, 0.02);
    EXPECT_NEAR(scene.bounds(entity).max[0], 0.3 + 0.5, 0.02);
}

TEST_F(Loading, SettingTheSameOptionsDisturbsNothing) {
    const Entity entity = scene.addSource(globeFile()).front();
    View view(scene, withBudget(4000));
    drawUntilSettled(view, kGlobeCamera);
    scene.setOptions(entity, scene.options(entity));
    EXPECT_TRUE(view.draw(kGlobeCamera).settled);
    scene.setOptions(entity, {movedBy({0.01, 0, 0})});
    EXPECT_FALSE(view.draw(kGlobeCamera).settled);
}

TEST(Alignments, ScaleThenTurnAboutYThenMove) {
    const Vec3 moved = Alignment{{10, 20, 30}, 90, 2}.toTransform().apply(Vec3{1, 1, 0});
    EXPECT_NEAR(moved[0], 10, 1e-12);
    EXPECT_NEAR(moved[1], 22, 1e-12);
    EXPECT_NEAR(moved[2], 28, 1e-12);
    for (const Alignment& bad : {Alignment{.scale = 0}, {.yawDegrees = Bounds::kInfinity}})
        EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "alignment", [&] { bad.toTransform(); }));
}

} // namespace
} // namespace stipple::test
