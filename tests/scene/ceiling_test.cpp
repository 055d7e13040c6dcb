// Streamed assets that together are far larger than the memory ceiling.

#include "scene/streaming_fixture.hpp"
#include "support/random_splats.hpp"
#include "support/servers.hpp"

#include <gmock/gmock.h>

#include <random>
#include <thread>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kCeiling = 12 << 20;
constexpr int kGlobes = 40;

Camera cameraBefore(double globe, double distance = 3) {
    Camera camera = cameraAt({0, 0, -distance}, 64, 64);
    camera.position[0] = 10 * globe;
    return camera;
}

/// A row of globes, each an asset of its own, cooked and of leaves by turns.
class Ceiling : public testing::Test {
protected:
    Ceiling() {
        // The skies are turned out of sight.
        for (int globe = 0; globe < kGlobes; ++globe)
            scene.add(scene.load(globe % 2 == 0 ? pagedGlobeFile() : leafGlobeIndex()),
                      {Transform::compose({10.0 * globe, 0, 0},
                                          Quaternion::fromEulerDegrees({0, globe % 2 * 180.0, 0}))});
    }

    void visitAll(View& view) const {
        for (int globe = 0; globe < kGlobes; ++globe) {
            const FrameStats stats = view.settle(cameraBefore(globe));
            EXPECT_TRUE(stats.gpuBytes <= kCeiling && stats.overflow == 0 && stats.drawn >= kGlobeSplats)
                << globe;
        }
    }

    Scene scene{testDevice(), {.memory = kCeiling, .pageAbove = 0}};
};

TEST_F(Ceiling, EveryStopOfATourIsWholeAndAGlanceAwayReloadsNothing) {
    View view(scene, kFullQuality);
    visitAll(view);
    const std::uint64_t read = scene.bytesRead();
    EXPECT_GT(view.settle(cameraBefore(kGlobes - 2)).streaming.evictedBytes, kCeiling);
    EXPECT_EQ(scene.bytesRead(), read);

    view.settle(cameraBefore(0));
    EXPECT_GT(psnrOf(residentLayer(pagedGlobeFile(), kFullQuality, cameraBefore(0)), view.layer()), 70);
}

TEST_F(Ceiling, WhatDoesNotFitSettlesCoarserAndAtFullQualitySaysSo) {
    const Camera overview = cameraBefore(kGlobes / 2.0, 500);
    View view(scene, kFullQuality);
    EXPECT_TRUE(throwsError(ErrorKind::limit, "would take about", [&] { view.settle(overview); }));
    view.setOptions({.detail = kFullQuality.detail, .allowLoss = true});
    const FrameStats full = view.settle(overview);
    EXPECT_GT(full.overflow, 0);
    EXPECT_GT(full.wantedBytes, kGlobes * kGlobeSplats * 25);
    EXPECT_LE(full.gpuBytes, kCeiling);

    view.setOptions({});
    const FrameStats high = streamUntilSettled(view, overview).back();
    EXPECT_TRUE(high.overflow == 0 && high.drawn > 0 && high.gpuBytes <= kCeiling);
}

TEST_F(Ceiling, TheCacheGivesWayToLoadsViewsAndPressure) {
    View view(scene, kFullQuality);
    visitAll(view);
    const std::uint64_t full = scene.memory().pool;
    EXPECT_GT(scene.upload(randomSplats({.count = 100'000})).gpuBytes(), 3'000'000);
    visitAll(view);
    EXPECT_EQ(View(scene, kFullQuality).settle(cameraBefore(3)).overflow, 0);
    visitAll(view);

    scene.relieveMemory(MemoryPressure::critical);
    EXPECT_LT(scene.memory().pool, full / 2);
    EXPECT_GE(view.settle(cameraBefore(0)).drawn, kGlobeSplats);
}

/// STIPPLE_SOAK_SECONDS makes it as long as that.
TEST(Soak, RandomMovesLoadsAndFaultsKeepTheCeilingAndLeaveNothing) {
    const char* const seconds = std::getenv("STIPPLE_SOAK_SECONDS");
    const auto end =
        std::chrono::steady_clock::now() + std::chrono::seconds(seconds ? std::atoi(seconds) : 0);
    const TempFolder site;
    fs::copy(fs::path(leafGlobeIndex()).parent_path(), site / "leaves", fs::copy_options::recursive);
    fs::copy(pagedGlobeFile(), site / "globe.untoldgs");
    FaultyServer server(site.path());
    server.misbehave([](const FaultyServer::Request& request) {
        const std::vector<FaultyServer::Fault> faults{
            {.status = 404}, {.status = 503}, {.breaksAfter = 99}, {.delayMs = 40}};
        return request.number % 23 == 22 ? faults[request.number / 23 % faults.size()]
                                         : FaultyServer::Fault{};
    });
    const std::vector<std::string> sources{pagedGlobeFile(), leafGlobeIndex(), server.url("globe.untoldgs"),
                                           server.url("leaves/lod-meta.json")};
    const TierSet tiers{globeTiers(), {10, 20, Bounds::kInfinity}};
    constexpr std::uint64_t kSmallCeiling = 10 << 20;
    Scene scene(testDevice(), {.memory = kSmallCeiling, .hostMemory = 1 << 20, .pageAbove = 0});
    std::vector<Entity> entities;
    for (int globe = 0; globe < 16; ++globe)
        entities.push_back(scene.add({movedBy({10.0 * globe, 0, 0})}));

    const auto play = [&](unsigned seed) {
        std::mt19937 random(seed);
        View view(scene, {.detail = {.maxSplatsPerPixel = 0}});
        std::uint64_t drawn = 0;
        for (int move = 0; move < 60 || std::chrono::steady_clock::now() < end; ++move) {
            const Entity entity = entities[random() % entities.size()];
            const std::string& source = sources[random() % sources.size()];
            if (const auto choice = random() % 16; choice < 5)
                scene.attachAsync(entity, source);
            else if (choice < 8)
                scene.attachWhenNear(entity, tiers);
            else if (choice < 11)
                scene.attachWhenNear(entity, source,
                                     {.loadRadius = 20, .unloadRadius = 30, .halfExtent = Vec3{1, 1, 1}});
            else if (choice < 13)
                scene.detach(entity);
            else if (choice == 13 && move % 8 == 0)
                scene.relieveMemory(MemoryPressure::warning);
            const Camera camera = cameraBefore(static_cast<double>(random() % 16), 3 << random() % 5);
            for (int frame = 0; frame < 4; ++frame) {
                const FrameStats stats = view.draw(camera);
                ASSERT_LE(stats.gpuBytes, kSmallCeiling);
                ASSERT_LE(stats.drawn, stats.budget.capacity) << stats.profileLine();
                drawn += stats.drawn;
            }
        }
        EXPECT_GT(drawn, 0);
    };
    std::thread other(play, 1);
    play(2);
    other.join();
    for (const Entity entity : entities)
        scene.remove(entity);
    EXPECT_TRUE(eventually([&] { return scene.memory().pool + scene.memory().views == 0; }));
}

} // namespace
} // namespace stipple::test
