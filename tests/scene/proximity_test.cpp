// Entities that are loaded while a view is near.

#include "scene/scene_state.hpp"
#include "scene/streaming_fixture.hpp"
#include "support/save_ply.hpp"

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Camera cameraAway(double distance) {
    return cameraAt({0, 0, -distance}, 64, 64);
}

class NearEntities : public testing::Test {
protected:
    ProximityOptions radii(int priority = 0) {
        return {.loadRadius = 10,
                .unloadRadius = 20,
                .priority = priority,
                .onResidency = [this](Entity entity, bool isLoaded) {
                    const std::scoped_lock lock(mutex);
                    events.emplace_back(entity, isLoaded);
                }};
    }

    std::string manifest(const std::string& bounds) const {
        return folder.write("tiles.json", R"({"version": 3, "unknown": 1,
            "streaming_defaults": {"streaming_radius": 9, "unload_radius": 12, "priority": 0},
            "tiles": [{"tile_id": "a", "path_relative_to_manifest": "a.untold", "file_size_bytes": 1,
                       "center": [0, 0, 0], "hlod_levels": null, "bounds": )" +
                                              bounds + "}]}");
    }

    std::mutex mutex;
    std::vector<std::pair<Entity, bool>> events;
    std::vector<std::string> warnings;
    const JobControl control{.onWarning = [this](const std::string& text) { warnings.push_back(text); }};
    Reports reports;
    TempFolder folder;
    Scene scene{testDevice(), {.onError = reports.handler()}};
};

TEST_F(NearEntities, ComeInsideOneRadiusAndGoBeyondTheOtherAgainAndAgain) {
    const Entity entity = scene.add({.opacityScale = 0.5F});
    scene.attachWhenNear(entity, globeFile(), radii());
    EXPECT_NEAR(scene.bounds(entity).max[0], 1, 0.2);
    View view(scene, kFullQuality);
    for (int round = 0; round < 2; ++round) {
        for (const auto& [distance, isThere] : {std::pair(15, false), {9, true}, {15, true}, {25, false}}) {
            const FrameStats stats = round == 0 ? view.settle(cameraAway(distance))
                                                : streamUntilSettled(view, cameraAway(distance)).back();
            EXPECT_EQ(stats.drawn > 0, isThere) << distance;
            EXPECT_EQ(scene.memory().pool > 0, isThere);
        }
    }
    EXPECT_EQ(scene.options(entity).opacityScale, 0.5F);
    const std::scoped_lock lock(mutex);
    EXPECT_THAT(events, testing::UnorderedElementsAre(std::pair(entity, true), std::pair(entity, false),
                                                      std::pair(entity, true), std::pair(entity, false)));
}

TEST_F(NearEntities, LeftoversAreThoseBetweenTheRadiiOrOutOfSight) {
    const Entity entity = scene.add();
    scene.attachWhenNear(entity, globeFile(), radii());
    Camera turnedAway = cameraAway(9);
    turnedAway.position[2] = 9;
    View view(scene, kFullQuality);
    for (const auto& [camera, stays] :
         {std::pair(cameraAway(8), true), {cameraAway(15), false}, {turnedAway, false}}) {
        view.settle(cameraAway(9));
        view.unloadLeftovers(camera);
        EXPECT_EQ(scene.asset(entity).has_value(), stays) << camera.position[2];
    }
}

TEST_F(NearEntities, StayWhileAnyViewIsNearAndShareTheirAsset) {
    const std::array entities{scene.add(), scene.add({movedBy({0.1, 0, 0})}), scene.add()};
    for (const Entity entity : entities)
        scene.attachWhenNear(entity, TierSet{globeTiers(), {5, 8, Bounds::kInfinity}}, radii());
    View far(scene);
    {
        View near(scene);
        near.settle(cameraAway(3));
        EXPECT_GT(far.settle(cameraAway(40)).drawn, 0);
        EXPECT_LT(scene.bytesRead(), 3 * kGlobeSplats * 25);
    }
    EXPECT_EQ(far.settle(cameraAway(40)).drawn, 0);
    scene.detach(entities[0]);
    far.settle(cameraAway(3));
    EXPECT_TRUE(!scene.asset(entities[0]) && scene.asset(entities[1]));
}

TEST_F(NearEntities, TheHigherPriorityLoadsFirst) {
    std::vector<std::string> opened;
    std::atomic<bool> isHeldUp = true;
    const auto open = [&](const std::string& name) {
        if (const std::scoped_lock lock(mutex); std::ranges::count(opened, name) == 0)
            opened.push_back(name);
        eventually([&] { return !isHeldUp; });
        return nullptr;
    };
    for (int priority = 0; priority < 5; ++priority) {
        ProximityOptions options = radii(priority);
        options.halfExtent = Vec3{1, 1, 1};
        scene.attachWhenNear(scene.add({movedBy({0, 0, 1.0 * priority})}),
                             folder.write(std::to_string(priority), readFile(globeFile())), options, {},
                             {.access = {.open = open}});
    }
    View view(scene);
    EXPECT_TRUE(eventually([&] {
        view.draw(cameraAway(3));
        const std::scoped_lock lock(mutex);
        return opened.size() >= 3;
    }));
    EXPECT_THAT(opened, testing::UnorderedElementsAre(folder / "2", folder / "3", folder / "4"));
    isHeldUp = false;
    view.settle(cameraAway(3));
}

TEST_F(NearEntities, TheFartherMakesRoomForTheNearer) {
    Scene small(testDevice(), {.memory = 4 << 20});
    std::vector<Entity> entities;
    for (int i = 0; i < 8; ++i)
        small.attachWhenNear(entities.emplace_back(small.add({movedBy({10.0 * i, 0, 0})})),
                             savePly(globe(), folder / (std::to_string(i) + ".ply")),
                             {.halfExtent = Vec3{1, 1, 1}});
    View view(small);
    for (int i = 0; i < 8; ++i) {
        Camera camera = cameraAway(3);
        camera.position[0] = 10.0 * i;
        view.settle(camera);
        EXPECT_TRUE(small.asset(entities[i]));
    }
    EXPECT_FALSE(small.asset(entities[0]));
}

TEST_F(NearEntities, ASourceWithoutABoxIsRefusedAndAMissingOneIsReported) {
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "needs a half extent",
                            [&] { scene.attachWhenNear(scene.add(), savePly(globe(), folder / "a.ply")); }));
    scene.attachWhenNear(scene.add(), folder / "none.ply", {.halfExtent = Vec3{1, 1, 1}});
    View view(scene);
    EXPECT_TRUE(throwsError(ErrorKind::io, "none.ply", [&] { view.settle(cameraAway(3)); }));
    EXPECT_TRUE(view.draw(cameraAway(3)).settled);
    EXPECT_TRUE(eventually([&] { return reports.messages().size() == 1; }));
}

TEST_F(NearEntities, InATiledSceneOnlyThoseInATileAreStreamed) {
    manifest(R"({"min": [-5, -5, -5], "max": [5, 5, 5]})");
    folder.write("globe.untoldgs", readFile(globeFile()));
    const std::vector<Entity> entities =
        scene.addSource(folder.write("a.scene.json", R"({"tiles": "tiles.json", "entities": [
        {"splat": "globe.untoldgs", "streaming": {"streamingRadius": 10, "unloadRadius": 20}},
        {"splat": "globe.untoldgs", "translation": [0, 0, 6], "streaming": {}}]})"),
                        {}, control);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("in no tile")));
    View view(scene, kFullQuality);
    EXPECT_EQ(view.settle(cameraAway(15)).drawn, 0);
    EXPECT_EQ(view.settle(scene.orbit({.width = 64, .height = 64}).front()).drawn, kGlobeSplats);
}

TEST_F(NearEntities, AManifestIsCheckedWhole) {
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "bounds",
                            [&] { scene.loadTiles(manifest(R"({"min": [0, 0, 0]})")); }));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "bounds", [&] { scene.loadTiles(manifest("7")); }));
    scene.loadTiles(manifest(R"({"min": [0, 0], "max": [1, 1, 1]})"), control);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("fewer than three")));

    SKIP_WITHOUT_SHARED_DATA();
    scene.loadTiles(sharedData("untold/LowPolyCity.json"));
    scene.attachWhenNear(scene.add(), globeFile());
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "in no tile",
                            [&] { scene.attachWhenNear(scene.add({movedBy({1e6, 0, 0})}), globeFile()); }));
}

TEST(Proximity, AStillTriesEachSourceOnceHoweverLongThatTakes) {
    Registry registry;
    NearSplats near(registry);
    for (int i = 0; i < 7; ++i)
        near.add(registry.add({}, nullptr), {tileOf(std::to_string(i), {.halfExtent = Vec3{1, 1, 1}})});
    const Eye eye(cameraAway(3));
    const auto loadsOfStill = [&](std::chrono::steady_clock::time_point since) {
        NearSplats::Work work;
        const LoadStatus status = near.watch({&eye, {&eye, 1}, since}, work);
        EXPECT_EQ(status.isWaiting, !work.loads.empty());
        EXPECT_TRUE(status.isWaiting || status.failure);
        for (const NearSplats::Load& load : std::exchange(work.loads, {})) {
            std::optional failure = Error(ErrorKind::io, "no answer");
            near.finish(load, nullptr, failure, work);
            work.loads.push_back(load);
        }
        return work.loads.size();
    };
    const auto longAgo = std::chrono::steady_clock::now() - std::chrono::hours(1);
    for (const std::size_t loads : {3, 3, 1, 0})
        EXPECT_EQ(loadsOfStill(longAgo), loads);
    EXPECT_EQ(loadsOfStill(std::chrono::steady_clock::now() + kPauseAfterFailure), 3);
}

TEST_F(NearEntities, ThoseOfOneFileMakeRoomTogether) {
    Scene small(testDevice(), {.memory = 4 << 20});
    std::vector<Entity> entities;
    for (int i = 0; i < 16; ++i)
        small.attachWhenNear(entities.emplace_back(small.add({movedBy({5.0 * (i - i % 2), 0, 0})})),
                             savePly(globe(), folder / (std::to_string(i / 2) + ".ply")),
                             {.halfExtent = Vec3{1, 1, 1}});
    View view(small, {.detail = {.budget = 1}});
    for (int i = 0; i < 16; i += 2) {
        Camera camera = cameraAway(3);
        camera.position[0] = 5.0 * i;
        view.settle(camera);
        EXPECT_TRUE(small.asset(entities[i]) && small.asset(entities[i + 1]));
    }
    EXPECT_FALSE(small.asset(entities[0]) || small.asset(entities[1]));
}

} // namespace
} // namespace stipple::test
