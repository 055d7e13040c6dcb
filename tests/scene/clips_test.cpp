// Clips as views draw them. tests/stream has their playback over a slow link.

#include "scene/scene_fixture.hpp"
#include "support/clip_files.hpp"
#include "support/made_clips.hpp"
#include "support/save_ply.hpp"

#include <stipple/convert.hpp>

#include <fmt/format.h>

namespace stipple::test {
namespace {

class Clips : public SceneTest {
protected:
    static ViewOptions at(double time) {
        ViewOptions options = kAsTrained;
        options.time = time;
        return options;
    }

    double psnrAt(double time, const std::vector<Placed>& wanted) const {
        return psnrOf(drawOracle(wanted, kGlobeCamera).layer, layerOf(at(time)));
    }

    /// Saves a sequence whose frames differ in their splats and in how many they have.
    std::vector<Splats> saveFrames(std::uint32_t count) const {
        std::vector<Splats> frames;
        for (std::uint32_t i = 0; i < count; ++i)
            savePly(
                frames.emplace_back(randomSplats({.count = 2500 + 100 * i, .shDegree = i == 1, .seed = i})),
                folder / fmt::format("frame_{:03}.ply", i + 1));
        return frames;
    }

    const TempFolder folder;
};

TEST_F(Clips, ASplatIsWhereTheFormulaPutsIt) {
    const Splats clip{.items = {ball({0, 0, 0}, 0.05F, 0.8F)},
                      .clip = Clip{3},
                      .motions = {{.time = 1,
                                   .end = 2.5,
                                   .fade = 1,
                                   .velocity = {0.4F, 0, 0},
                                   .acceleration = {0, 0.3F, 0},
                                   .jerk = {-0.1F, 0, 0}}}};
    scene.add(scene.upload(clip));
    Camera camera{.width = 101, .height = 101, .fx = 100, .fy = 100};
    camera.lookAt({0, 0, -2}, {}, {0, -1, 0});
    // One second on it is at (0.3, 0.3), which is 15 pixels right of the middle and 15 below.
    const std::vector<float> layer = layerOf(at(2), camera);
    EXPECT_NEAR(layer[4 * (65 * 101 + 65) + 3], 0.8 * std::exp(-0.5), 2e-3);
    EXPECT_NEAR(layer[4 * (65 * 101 + 63) + 3], layer[4 * (65 * 101 + 67) + 3], 1e-3);
    EXPECT_EQ(statsOf(at(2.5), camera).drawn, 0);
}

TEST_F(Clips, MatchTheOracleAtAnyMomentOfAnyLength) {
    for (const double duration : {0.5, 80'000.0}) {
        const Splats clip = movingSplats({.count = 3000, .shDegree = 2}, duration);
        const Entity entity = scene.add(scene.upload(clip));
        for (const double time : {0.0, 0.41 * duration, 0.97 * duration})
            EXPECT_GT(psnrAt(time, {{momentOf(clip, time)}}), 55) << time;
        scene.remove(entity);
    }
}

TEST_F(Clips, EachDialectMatchesTheOracle) {
    for (const ClipDialect dialect : kClipDialects) {
        const Splats clip = reducedTo(dialect, randomClip({.count = 1500, .shDegree = 1}, 2));
        const Entity entity = scene.add(
            scene.load(folder.write(fileNameOf(dialect), clipFile(dialect, clip)), {.duration = 2}));
        for (const double time : {0.1, 0.93, 1.9})
            EXPECT_GT(psnrAt(time, {{momentOf(clip, time)}}), 55) << fileNameOf(dialect) << " at " << time;
        scene.remove(entity);
    }
}

TEST_F(Clips, ASplatThatFliesIntoViewIsNotCulled) {
    Splats clip{
        .items = {ball({500, 0, 0}, 0.2F, 0.9F)}, .clip = Clip{2}, .motions = {{.velocity = {-500, 0, 0}}}};
    writeSplats(clip, folder / "a.stipple");
    for (const Asset& asset : {scene.upload(clip), scene.load(folder / "a.stipple")}) {
        const Entity entity = scene.add(asset);
        EXPECT_EQ(statsOf(at(0)).drawn, 0);
        EXPECT_EQ(statsOf(at(1)).drawn, 1);
        scene.remove(entity);
    }
}

TEST_F(Clips, EntitiesKeepTheirOwnClocksBesideStills) {
    const Splats clip = movingSplats({.count = 1000}, 2);
    const Splats still = randomSplats({.count = 500, .seed = 2});
    const Asset asset = scene.upload(clip);
    const EntityOptions turned{.transform =
                                   Transform::compose({0.3, 0, 0}, Quaternion::fromEulerDegrees({20, 70, 0})),
                               .clock = {.offset = 0.5, .rate = 2, .loops = true}};
    scene.add(scene.upload(still));
    EXPECT_EQ(scene.timeline(), std::nullopt);
    scene.add(asset, turned);
    scene.add(asset, {.clock = {.offset = 2, .rate = -0.5}});
    EXPECT_EQ(scene.timeline(), (Clip{4, 60}));
    EXPECT_GT(psnrAt(3, {{still}, {momentOf(clip, 0.5), turned}, {momentOf(clip, 0.5)}}), 55);
    EXPECT_GT(psnrAt(4.4, {{still}, {momentOf(clip, 1.3), turned}, {momentOf(clip, 0)}}), 55);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "clock",
                            [&] { scene.add(asset, {.clock = {.rate = NAN}}); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "time", [&] { layerOf(at(INFINITY)); }));
}

TEST_F(Clips, ACookedOneIsDrawnAsItIsReadAndFetchesOnlyItsMoment) {
    writeSplats(movingSplats({.count = 20'000}, 4), folder / "a.stipple", {.effort = 0});
    const Splats read = readSplats(folder / "a.stipple");
    scene.addSource(folder / "a.stipple");
    EXPECT_GT(psnrAt(0.1, {{momentOf(read, 0.1)}}), 55);
    EXPECT_LT(statsOf(at(0.1)).streaming.heldBytes, 96 * read.size() * 3 / 4);
    EXPECT_GT(psnrAt(2.7, {{momentOf(read, 2.7)}}), 55);
}

TEST_F(Clips, ASequenceShowsOneWholeFrameAsFilesOrCooked) {
    const std::vector<Splats> frames = saveFrames(4);
    convert({folder / "frame_%03d.ply"}, folder / "a.stipple", {.read = {.sourceFps = 10}, .effort = 0});
    for (const auto& [source, decibels] : {std::pair("frame_%03d.ply", 55), std::pair("a.stipple", 42)}) {
        const Asset asset = scene.load(folder / source, {.sourceFps = 10});
        EXPECT_EQ(asset.clip(), (Clip{0.4, 10, true}));
        const Entity entity = scene.add(asset);
        for (const auto& [time, frame] : {std::pair(-1.0, 0), {0.1, 1}, {0.2999, 2}, {0.3, 3}, {9, 3}})
            EXPECT_GT(psnrAt(time, {{frames[frame]}}), decibels) << source << " at " << time;
        scene.remove(entity);
    }
}

TEST_F(Clips, ALiveViewShowsAWholeFrameAtEveryStepAndComesToRest) {
    const std::vector<Splats> frames = saveFrames(5);
    scene.addSource(folder / "frame_%03d.ply", {.sourceFps = 0.1});
    View view(scene, at(0));
    drawUntilSettled(view, kGlobeCamera);
    const std::vector<float> first = view.layer();

    // The frames last so long that no other has been fetched ahead.
    view.setOptions(at(35));
    EXPECT_EQ(view.draw(kGlobeCamera).streaming.lateClips, 1);
    EXPECT_EQ(view.layer(), first);
    const FrameStats last = drawUntilSettled(view, kGlobeCamera).back();
    EXPECT_EQ(last.streaming.lateClips, 0);
    EXPECT_GT(last.streaming.bufferedSeconds, 1);
    EXPECT_GT(psnrOf(drawOracle({{frames[3]}}, kGlobeCamera).layer, view.layer()), 55);
}

TEST_F(Clips, AMomentCanBeLoadedAsAStill) {
    const Splats clip = movingSplats({.count = 1000}, 2);
    writeSplats(clip, folder / "a.stipple");
    const Asset asset = scene.load(folder / "a.stipple", {.time = 1.2});
    EXPECT_EQ(asset.clip(), std::nullopt);
    scene.add(asset);
    EXPECT_GT(psnrAt(0, {{momentOf(clip, 1.2)}}), 42);
}

} // namespace
} // namespace stipple::test
