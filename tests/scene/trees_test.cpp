// Sources that are drawn as a cut through a tree. tests/stream has the selector and the scheduler alone.

#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/file.hpp"
#include "io/crc32.hpp"
#include "io/opener.hpp"
#include "scene/streaming_fixture.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/servers.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

namespace stipple::test {
namespace {

class Trees : public SceneTest {
protected:
    static std::size_t coveredIn(const std::vector<float>& layer) {
        std::size_t covered = 0;
        for (std::size_t alpha = 3; alpha < layer.size(); alpha += 4)
            covered += layer[alpha] > 0.1F;
        return covered;
    }

    /// Returns a .stipple of `side` by `side` globes, 3 apart in x and y.
    std::string siteOf(int side) {
        std::string entities;
        for (int i = 0; i < side * side; ++i)
            entities += fmt::format(R"({}{{"splat": "{}", "translation": [{}, {}, 0]}})", i > 0 ? "," : "",
                                    treeGlobeFile(), i % side * 3, i / side * 3);
        const std::string list = folder.write("site.scene.json", R"({"entities": [)" + entities + "]}");
        return convert({list}, folder / fmt::format("site-{}.stipple", side), {.effort = 0}).path;
    }

    const TempFolder folder;
};

TEST_F(Trees, AtFullQualityTheyAreTheirFinestSplats) {
    for (const std::string& source : {treeGlobeFile(), hierarchicalGlobeIndex()}) {
        const Asset asset = scene.load(source);
        EXPECT_EQ(asset.splatCount(), kGlobeSplats);
        EXPECT_TRUE(asset.isStreamed());
        const Entity entity = scene.add(asset);
        for (const Camera& camera : {kCornerCamera, kGlobeCamera})
            EXPECT_GT(psnrOf(residentLayer(source, kAsTrained, camera), layerOf(kAsTrained, camera)), 65);
        scene.remove(entity);
    }
}

TEST_F(Trees, FilesOfEarlierReleasesDrawAsTheirSplatsDo) {
    Camera camera = cameraAt({0, 0, -1}, 640, 120);
    camera.fx = camera.fy = 400;
    ViewOptions options = kAsTrained;
    options.time = 1;
    for (const std::string name : {"still", "joined", "clip", "straight"}) {
        const std::string path = STIPPLE_STORED_DIR "/" + name + "-1.stipple";
        const Splats splats = readSplats(path, {.environment = false, .time = 1});
        camera.position = toArray(toGlm(splats.origin) + glm::dvec3(12, 0, -16));
        const auto layerWith = [&](const Asset& asset) {
            const Entity entity = scene.add(asset);
            std::vector<float> layer = layerOf(options, camera);
            scene.remove(entity);
            return layer;
        };
        const std::vector<float> streamed = layerWith(scene.load(path, {.environment = false}));
        EXPECT_GT(coveredIn(streamed), 200) << name;
        EXPECT_GT(psnrOf(layerWith(scene.upload(splats)), streamed), 60) << name;
    }
}

TEST_F(Trees, AHierarchicalSogsRootStandsForItsLeaves) {
    scene.addSource(hierarchicalGlobeIndex());
    EXPECT_EQ(statsOf({.filter = Filter::trained}, kFarCamera).drawn, kGlobeSplats / 16);
    EXPECT_EQ(statsOf({.filter = Filter::trained}).drawn, kGlobeSplats);
}

TEST_F(Trees, TheSplatsDrawnFollowThePixelsCovered) {
    scene.addSource(treeGlobeFile());
    View view(scene, {.keepLayer = true});
    for (const double distance : {8, 16, 32, 64}) {
        const Camera camera = cameraAt({0, 0, -distance}, 160, 128);
        const std::uint64_t drawn = view.settle(camera).drawn;
        const std::size_t covered = coveredIn(view.layer());
        EXPECT_TRUE(isWithin(drawn, covered / 2, 5 * covered)) << drawn << " on " << covered;
        EXPECT_GT(psnrOf(layerOf(kFullQuality, camera), view.layer()), 33) << distance;
    }
}

TEST_F(Trees, LayersBehindLayersShareTheFourSplatsOfAPixelThatTheyCover) {
    const Asset globe = scene.load(treeGlobeFile());
    for (int copy = 0; copy < 8; ++copy)
        scene.add(globe, {.transform = movedBy({0, 0, 0.01 * copy})});
    const Camera camera = cameraAt({0, 0, -6}, 160, 128);
    View view(scene, {.keepLayer = true});
    const std::uint64_t still = view.settle(camera).drawn;
    const std::size_t covered = coveredIn(view.layer());
    EXPECT_PRED3(isWithin, still, 3 * covered, 9 * covered / 2);
    view.cut();
    EXPECT_PRED3(isWithin, drawUntilSettled(view, camera).back().drawn, 3 * covered, 9 * covered / 2);

    // A crop leaves the cut as it is, since it says nothing of how large the rest would be.
    const std::uint64_t unlimited = statsOf({.debug = {.noVisibility = true}}, camera).budget.quota;
    EXPECT_GT(unlimited, 8 * covered);
    EXPECT_EQ(statsOf({.crop = {.box = Bounds{{-0.1, -9, -9}, {0.1, 9, 9}}}}, camera).budget.quota,
              unlimited);
}

TEST_F(Trees, TheRequestThatOpensASmallOneAlsoBringsAFirstPicture) {
    siteOf(3);
    FaultyServer server(folder.path());
    scene.addSource(server.url("site-3.stipple"));
    std::atomic<bool> isHeldUp = true;
    server.misbehave([&](const FaultyServer::Request&) {
        isHeldUp.wait(true);
        return FaultyServer::Fault{};
    });
    View view(scene);
    const Camera camera = cameraAt({0, 0, -20}, 160, 128);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (view.draw(camera).drawn == 0 && std::chrono::steady_clock::now() < deadline)
        std::this_thread::yield();
    EXPECT_GT(view.draw(camera).drawn, 0);
    isHeldUp = false;
    isHeldUp.notify_all();
    streamUntilSettled(view, camera);
}

TEST_F(Trees, ACameraAtRestCountsThePixelsOfWhatComesLate) {
    // Long credits put even the root beyond what opening fetches.
    Splats site = readSplats(siteOf(3));
    for (int line = 0; line < 100; ++line)
        site.comments.push_back(fmt::format("{:x<1000}", line));
    writeSplats(site, folder / "credited.stipple", {.effort = 0});
    FaultyServer server(folder.path());
    scene.addSource(server.url("credited.stipple"));
    scene.add(scene.upload(Splats{.items = {ball({3, 3, 0}, 0.2F, 1)}}));
    std::atomic<bool> isHeldUp = true;
    server.misbehave([&](const FaultyServer::Request&) {
        isHeldUp.wait(true);
        return FaultyServer::Fault{};
    });
    Camera camera = cameraAt({0, 0, -10}, 160, 128);
    camera.position = {3, 3, -10};
    View view(scene);
    for (int frame = 0; frame < 8; ++frame)
        EXPECT_EQ(view.draw(camera).drawn, 1);
    isHeldUp = false;
    isHeldUp.notify_all();
    const std::uint64_t live = streamUntilSettled(view, camera).back().drawn;
    EXPECT_GT(live, view.settle(camera).drawn * 3 / 4);
}

TEST_F(Trees, WhatOtherSplatsHideIsDrawnCoarserUntilItEmerges) {
    // Only large scenes are asked what is in sight, and copies out of view make this one so.
    const Asset globe = scene.load(treeGlobeFile());
    for (int copy = 0; copy < 64; ++copy)
        scene.add(globe, {.transform = movedBy({0, 0, -100})});
    scene.add(globe);
    const Entity wall = scene.add(scene.upload(Splats{.items = {8, ball({0, 0, -8}, 3, 1)}}));
    const Camera camera = cameraAt({0, 0, -10}, 440, 352);

    View view(scene, {.keepLayer = true});
    const FrameStats hidden = view.settle(camera);
    const std::vector<float> picture = view.layer();
    const ViewOptions blind{.debug = {.noVisibility = true}, .keepLayer = true};
    const FrameStats unhidden = statsOf(blind, camera);
    const std::uint64_t whole = unhidden.drawn;
    ASSERT_GE(whole, kGlobeSplats);
    EXPECT_LT(hidden.drawn, whole / 3);
    EXPECT_LT(hidden.streaming.heldBytes, unhidden.streaming.heldBytes / 2);
    EXPECT_GT(psnrOf(layerOf(blind, camera), picture), 60);
    EXPECT_LT(drawUntilSettled(view, camera).back().drawn, whole / 3);

    // What was hidden before a cut says nothing of the frame after it.
    view.cut();
    EXPECT_GT(view.draw(camera).budget.quota, hidden.budget.quota);
    drawUntilSettled(view, camera);

    scene.remove(wall);
    // A crop turns off the limit for each covered pixel, which `whole` was drawn without.
    view.setOptions({.keepLayer = true, .crop = {.sphere = Sphere{{}, 1000}}});
    EXPECT_GT(drawUntilSettled(view, camera).back().drawn, whole * 3 / 4);
}

TEST_F(Trees, ABudgetIsUsedAndNeverPassed) {
    scene.addSource(siteOf(3));
    const Camera camera = [] {
        Camera wide = cameraAt({0, 0, -10}, 160, 128);
        wide.position = {3, 3, -10};
        return wide;
    }();
    const std::vector<float> reference = layerOf(kFullQuality, camera);
    for (const std::uint64_t budget : {30'000, 100'000}) {
        View view(scene, withBudget(budget));
        for (const FrameStats& stats : streamUntilSettled(view, camera))
            EXPECT_LE(stats.drawn, budget);
        EXPECT_TRUE(isWithin(view.settle(camera).drawn, budget * 7 / 10, budget));
        EXPECT_EQ(shareOfHoles(reference, view.layer()), 0);
    }
}

TEST_F(Trees, ACutAllowsForTheLargeSplatsThatReachIntoViewFromOutside) {
    Splats ground = randomSplats({.count = 400'000, .minLogScale = -5, .maxLogScale = -4});
    for (std::size_t i = 0; i < ground.size(); ++i) {
        Splat& splat = ground.items[i];
        splat.position = {10 * splat.position[0], splat.position[1] / 20, 10 * splat.position[2]};
        if (i % 150 == 0)
            splat.logScale[0] = -1;
    }
    writeSplats(ground, folder / "ground.stipple", {.effort = 0});
    scene.addSource(folder / "ground.stipple");
    Camera camera = cameraAt({0, 0, -1}, 320, 240);
    camera.position = {0, -0.5, -4};
    for (const std::uint64_t budget : {30'000, 45'000, 60'000, 90'000}) {
        View view(scene, withBudget(budget));
        EXPECT_PRED3(isWithin, view.settle(camera).budget.requested, budget * 85 / 100, budget);
        view.cut();
        EXPECT_PRED3(isWithin, streamUntilSettled(view, camera).back().budget.requested, budget * 8 / 10,
                     budget);
    }
}

TEST_F(Trees, ABudgetGoesToWhatIsInSightEvenInASmallScene) {
    const Asset globe = scene.load(treeGlobeFile());
    for (const double depth : {0.0, 2.2, 4.4})
        scene.add(globe, {.transform = movedBy({0, 0, depth})});
    const std::vector<float> reference = layerOf(kFullQuality);
    ViewOptions blind = withBudget(kGlobeSplats);
    blind.debug.noVisibility = true;
    EXPECT_GT(psnrOf(reference, layerOf(withBudget(kGlobeSplats))), psnrOf(reference, layerOf(blind)) + 1);
}

TEST_F(Trees, ASmallCaptureUsesMostOfAnyBudget) {
    scene.addSource(treeGlobeFile());
    for (const std::uint64_t budget : {15'000, 8000, 5000, 3000})
        EXPECT_PRED3(isWithin, statsOf(withBudget(budget)).drawn, budget * 8 / 10, budget);
}

TEST_F(Trees, AFirstPictureReadsNoMoreOfALargerScene) {
    const auto bytesOf = [&](int side) {
        Scene own(testDevice());
        own.addSource(siteOf(side));
        Camera camera = cameraAt({0, 0, -1}, 64, 64);
        camera.position = {1.5 * (side - 1), 1.5 * (side - 1), -8.0 * side};
        EXPECT_GT(View(own).settle(camera).drawn, 100);
        return own.bytesRead();
    };
    EXPECT_LT(bytesOf(12), 2 * bytesOf(3));
}

TEST_F(Trees, AFadeTakesItsTimeInFramesOfAnyLength) {
    scene.addSource(treeGlobeFile());
    const auto framesAt = [&](float seconds) {
        View view(scene, {.frameSeconds = seconds});
        view.settle(kGlobeCamera);
        ViewOptions coarser = view.options();
        coarser.detail = {.budget = kGlobeSplats, .maxSplatsPerPixel = 0.01F};
        view.setOptions(coarser);
        return streamUntilSettled(view, kGlobeCamera).size();
    };
    EXPECT_GT(framesAt(1.0F / 60), 30);
    EXPECT_LT(framesAt(1.0F / 8), 25);
}

TEST_F(Trees, ADamagedNodeLeavesItsParentInPlace) {
    std::string bytes = readFile(treeGlobeFile());
    bytes[bytes.size() - 100] ^= 1;
    Reports reports;
    Scene watched(testDevice(), {.onError = reports.handler()});
    const Asset asset = watched.load(folder.write("damaged.stipple", bytes));
    watched.add(asset);
    View view(watched, kFullQuality);
    EXPECT_LT(streamUntilSettled(view, kGlobeCamera).back().drawn, kGlobeSplats);
    EXPECT_EQ(shareOfHoles(residentLayer(treeGlobeFile()), view.layer()), 0);
    EXPECT_EQ(asset.failedParts(), 1);
    EXPECT_THAT(reports.messages(), testing::ElementsAre(testing::HasSubstr("checksum")));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "damaged.stipple", [&] { view.settle(kGlobeCamera); }));
}

TEST_F(Trees, NodesThatNameTheSameBytesAreRefused) {
    using namespace dot_stipple;
    const ByteSourcePtr source = openFile(treeGlobeFile());
    const File file(*source);
    NodeRecord leaf = file.decodePage(nullptr, file.read(*source, file.manifest().rootPage)).nodes.back();
    const Bytes content = file.read(*source, leaf.content);
    leaf.content.offset = 0;
    std::vector<NodeRecord> page(101, leaf);
    page[0].level = 1;
    page[0].childCount = 100;
    Manifest manifest = file.manifest();
    manifest.rootPage = {content.size(), 101 * sizeof leaf, crc32Of(asBytes(page))};
    std::string bytes(asText(headOf(manifestText(manifest), content.size() + manifest.rootPage.bytes)));
    scene.addSource(
        folder.write("crafted.stipple", bytes.append(asText(content)).append(asText(asBytes(page)))));
    EXPECT_TRUE(throwsError(ErrorKind::corrupt, "overlap", [&] { statsOf(kFullQuality); }));
}

TEST_F(Trees, OneOnAServerIsReadByRangeAndLooksTheSame) {
    const std::string site = siteOf(4);
    const FaultyServer server(folder.path());
    Scene remote(testDevice());
    remote.addSource(server.url("site-4.stipple"));
    scene.addSource(site);
    View view(remote, {.keepLayer = true});
    view.settle(kGlobeCamera);
    EXPECT_GT(psnrOf(layerOf({}), view.layer()), 80);
    EXPECT_LT(remote.bytesRead(), std::filesystem::file_size(site) / 2);
}

TEST_F(Trees, TiersWithoutDistancesMixByRegion) {
    Splats row = globe();
    for (Splats next = row; row.size() < 8 * kGlobeSplats; appendSplats(row, next))
        for (Splat& splat : next.items)
            splat.position[2] += 4;
    const std::string base = std::filesystem::path(cooked(row, {.tiers = 4, .effort = 0, .chunkSplats = 128}))
                                 .replace_extension()
                                 .string();
    const Asset asset = scene.load(TierSet{base});
    EXPECT_TRUE(asset.isStreamed());
    scene.add(asset);
    const Camera camera = cameraAt({1.5, 0, -3}, 160, 128);
    EXPECT_GT(psnrOf(residentLayer(base + "_lod0.untoldgs", kAsTrained, camera), layerOf(kAsTrained, camera)),
              60);

    const std::vector<float> tinted = layerOf({.debug = {.tint = Tint::tier}}, camera);
    std::array<int, 3> pixelsOfColour{};
    for (std::size_t i = 0; i < tinted.size(); i += 4)
        for (std::size_t channel = 0; channel < 3; ++channel)
            pixelsOfColour[channel] += tinted[i + channel] > 0.05F;
    EXPECT_GE(std::ranges::count_if(pixelsOfColour, [](int pixels) { return pixels > 0; }), 2);
    EXPECT_LT(statsOf({}, camera).drawn, statsOf(kFullQuality, camera).drawn * 3 / 4);
}

TEST_F(Trees, AFlatSourceGetsLevelsOnceAndAgainWhenItChanges) {
    const std::string ply = savePly(globe(), folder / "globe.ply");
    const JobControl control{.access = {.cacheFolder = folder / "cache"}};
    EXPECT_FALSE(scene.load(ply, {.buildLevelsAbove = kGlobeSplats}, control).isCooked());
    scene.add(scene.load(ply, {.buildLevelsAbove = kGlobeSplats - 1}, control));
    EXPECT_TRUE(isWithin(statsOf(withBudget(5000)).drawn, 4000, 5000));

    ASSERT_EQ(filesIn(folder / "cache").size(), 1);
    const std::filesystem::path cached = folder.path() / "cache" / filesIn(folder / "cache").begin()->first;
    std::filesystem::create_hard_link(cached, folder / "first");
    EXPECT_TRUE(scene.load(ply, {.buildLevelsAbove = 0}, control).isCooked());
    EXPECT_TRUE(std::filesystem::equivalent(cached, folder / "first"));

    // A cached file that has been cut short is built again.
    std::filesystem::resize_file(cached, 100);
    EXPECT_EQ(scene.load(ply, {.buildLevelsAbove = 0}, control).splatCount(), kGlobeSplats);

    Splats fewer = globe();
    fewer.resize(100);
    fewer.items[0].position[0] = NAN;
    savePly(fewer, ply);
    for (int load = 0; load < 2; ++load) {
        Warnings warnings;
        JobControl watched = warnings.control();
        watched.access = control.access;
        EXPECT_EQ(scene.load(ply, {.buildLevelsAbove = 0}, watched).splatCount(), 99);
        EXPECT_THAT(warnings.text, testing::HasSubstr("dropped"));
    }
}

TEST_F(Trees, AFlatSourceThatWouldNotFitIsDrawnThroughTheCache) {
    Splats many = globe();
    for (int copy = 0; copy < 3; ++copy)
        appendSplats(many, Splats(many));
    const std::string ply = savePly(many, folder / "many.ply");
    Scene small(testDevice(), {.memory = 6 << 20});
    double progress = 0;
    small.addSource(ply, {},
                    {.onProgress = [&](const Progress& now) { progress = now.fraction; },
                     .access = {.cacheFolder = folder / "cache"}});
    EXPECT_EQ(progress, 1);
    View view(small, {.keepLayer = true});
    EXPECT_LE(view.settle(kGlobeCamera).gpuBytes, 6 << 20);
    EXPECT_EQ(shareOfHoles(residentLayer(treeGlobeFile()), view.layer()), 0);
}

} // namespace
} // namespace stipple::test
