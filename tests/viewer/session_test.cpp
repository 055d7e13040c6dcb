// The viewer without its window.

#include "simulated_gpu/layer.hpp"
#include "support/eventually.hpp"
#include "support/made_scenes.hpp"
#include "support/mesh_files.hpp"
#include "support/passing_ball.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/servers.hpp"
#include "viewer/model/session.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>

#include <glm/geometric.hpp>
#include <gmock/gmock.h>

#include <cstdlib>

namespace stipple::test {
namespace {

using namespace viewer;

constexpr Size kSize{96, 64};

double gapBetween(const Pose& a, const Pose& b) {
    return glm::distance(a.position, b.position) + glm::distance(a.forward(), b.forward());
}

TEST(Navigator, KeepsItsPivotNeverPassesAPoleAndComesToRest) {
    Navigator navigator;
    navigator.orbit({0.3, 5});
    navigator.zoom(3);
    EXPECT_LT(glm::length(navigator.goal().pivot()), 1e-9);
    EXPECT_GT(navigator.goal().forward().y, 0.99);
    EXPECT_GT(navigator.goal().down().y, 0);

    navigator.advance(0.01);
    EXPECT_NE(navigator.pose(), navigator.goal());
    navigator.advance(1);
    EXPECT_EQ(navigator.pose(), navigator.goal());

    const glm::dvec3 point(1, 2, 3);
    const glm::dvec3 position = navigator.pose().position;
    navigator.focus(point, Projection::perspective);
    EXPECT_LT(glm::distance(navigator.goal().pivot(), point), 1e-9);
    EXPECT_LT(glm::distance(navigator.goal().position, position), 1e-9);
}

TEST(Navigator, FliesAtAPaceThatSuitsTheScene) {
    const auto flownIn = [](double reach) {
        Navigator navigator;
        navigator.setScene({0, -1, 0}, reach);
        navigator.jumpTo({.position = {}, .distance = reach});
        navigator.fly({0, 0, 1});
        return navigator.goal().position.z;
    };
    EXPECT_GT(flownIn(1), 0);
    EXPECT_DOUBLE_EQ(flownIn(1000), 1000 * flownIn(1));
}

TEST(CameraPath, PassesThroughItsKeyframesWithoutAJump) {
    CameraPath path;
    for (Navigator navigator; path.keyframes.size() < 5; navigator.orbit({0.7, 0.05}))
        path.keyframes.push_back(navigator.goal());
    // The same turn.
    path.keyframes[2].orientation = -path.keyframes[2].orientation;
    const std::vector<Camera> cameras = path.cameras(kSize);
    ASSERT_EQ(cameras.size(), 4 * 60 + 1);
    for (std::size_t frame = 1; frame < cameras.size(); ++frame)
        EXPECT_LT(gapBetween(Pose::of(cameras[frame - 1], {}), Pose::of(cameras[frame], {})), 0.15) << frame;
    for (std::size_t index = 0; index < path.keyframes.size(); ++index)
        EXPECT_LT(gapBetween(Pose::of(cameras[60 * index], {}), path.keyframes[index]), 1e-9);
}

TEST(Resolution, FallsOnASlowDeviceAndNotForOneSlowFrame) {
    Resolution resolution;
    const auto drawAt = [&](double wholeSeconds) {
        resolution.noteFrame(resolution.scale(), wholeSeconds * resolution.scale() * resolution.scale());
        return resolution.scale();
    };
    EXPECT_EQ(drawAt(0.01), 1);
    EXPECT_EQ(drawAt(0.1), 1);
    EXPECT_EQ(drawAt(0.1), 0.5);
    EXPECT_EQ(drawAt(0.1), 0.5);
    EXPECT_EQ(resolution.budget(5'000'000, 1'000'000), 2'000'000);
    EXPECT_GT(resolution.budget(0, 1'000'000), 1'000'000);
    EXPECT_EQ(drawAt(0.01), 1);
}

TEST(Timeline, PlaysLoopsStepsAndStopsAtItsEnd) {
    Timeline timeline(7);
    timeline.play();
    EXPECT_FALSE(timeline.isPlaying());
    timeline.setClip(Clip{.duration = 2, .frameRate = 49});
    EXPECT_EQ(timeline.time(), 2);
    EXPECT_EQ(timeline.frame(), 97);
    for (int frame = 0; frame < 98; ++frame) {
        timeline.step(1);
        ASSERT_EQ(timeline.frame(), frame);
    }

    timeline.seek(1.5);
    timeline.changeSpeed(1);
    timeline.play();
    timeline.advance(0.5);
    EXPECT_EQ(timeline.time(), 0.5);
    timeline.loops = false;
    timeline.advance(1);
    EXPECT_EQ(timeline.time(), 2);
    EXPECT_FALSE(timeline.isPlaying());
    timeline.play();
    timeline.step(-1);
    EXPECT_EQ(timeline.time(), 0);
    EXPECT_FALSE(timeline.isPlaying());
}

TEST(Names, AreShortAndHoldNoSecrets) {
    EXPECT_EQ(nameOf("a/city/lod-meta.json"), "city");
    EXPECT_EQ(nameOf("a/what?.ply"), "what?.ply");
    EXPECT_EQ(nameOf("http://127.0.0.1/a@2x.sog?key=a/b"), "a@2x.sog");
    EXPECT_EQ(nameOf("http://me:secret@127.0.0.1/meta.json"), "127.0.0.1");
    EXPECT_EQ(nameOf("http://127.0.0.1/a.sog#secret"), "a.sog");
    EXPECT_EQ(nameOf("a/\x1B[2J.ply"), R"(\u001b[2J.ply)");
}

class Viewing : public testing::Test {
protected:
    static cli::DrawArguments validated() {
        return {.device = {.onValidationMessage = [](const std::string& text) { ADD_FAILURE() << text; }}};
    }

    bool runUntil(const std::function<bool()>& holds) {
        return eventually([&] {
            session.update(kSize, 1);
            return holds();
        });
    }

    /// The first picture, once nothing is left to do.
    Image settled() {
        EXPECT_TRUE(runUntil([&] { return session.tasks().running().empty() && session.frames.isAtRest(); }));
        for (const Notice& notice : session.notices.current())
            EXPECT_EQ(notice.kind, Notice::Kind::news) << notice.text;
        return session.frames.latest().pictures.at(0)->image;
    }

    /// The same as a session of its own shows it, from the same place.
    Image reopened(const std::string& source) {
        const Pose pose = session.panes.active().navigator.pose();
        session.open({source});
        settled();
        session.panes.reset(pose);
        return settled();
    }

    const TempFolder folder;
    const std::string cloud = savePly(randomSplats({.count = 2000}), folder / "cloud.ply");
    cli::Console console;
    Session session{validated(), console, [] {}};
};

TEST_F(Viewing, UndoBringsBackAMoveARemovalAndAnAddition) {
    session.open({cloud});
    const Image one = settled();
    session.add({savePly(randomSplats({.count = 500, .seed = 2}), folder / "second.ply")});
    const Image two = settled();
    EXPECT_EQ(session.takeAddedItem(), 1);
    session.endEdit();
    session.document.items[1].listed.transform.translation = {0.5, 0, 0};
    session.apply(session.document.items[1]);
    const Image moved = settled();
    session.endEdit();
    session.remove(0);
    const Image removed = settled();
    EXPECT_TRUE(one != two && two != moved && moved != removed);

    for (const Image* wanted : {&moved, &two, &one, &one}) {
        session.undo();
        EXPECT_TRUE(settled() == *wanted);
    }
    for (const Image* wanted : {&two, &moved, &removed}) {
        session.redo();
        EXPECT_TRUE(settled() == *wanted);
    }

    // An export of an edited scene goes through a scene file.
    session.deliver(folder / "out.ply", false);
    settled();
    EXPECT_EQ(readSplats(folder / "out.ply").size(), 500);
    EXPECT_EQ(readScene(folder / "out.ply.scene.json").entities.at(0).transform.translation[0], 0.5);
}

/// The ball's clip is open and paused, and is seen from the place of its camera.
class ViewingAClip : public Viewing {
protected:
    void open(const std::string& source) {
        session.open({source});
        ASSERT_TRUE(runUntil([&] { return session.timeline.clip().has_value(); }));
        // A time that has been set also keeps the clip from starting by itself.
        session.timeline.pause();
        session.timeline.seek(0.5 * session.timeline.clip()->duration);
        session.panes.reset(Pose::of(ballCamera(), {}));
    }

    double timeShown() { return ballTimeIn(settled()); }

    const std::string ball = writeSplats(passingBall(), folder / "ball.stipple").path;
};

TEST_F(ViewingAClip, ThePictureFollowsTheTimeAndNothingIsDrawnWhileThatStands) {
    open(ball);
    EXPECT_NEAR(timeShown(), 1, 0.01);
    const double drawnAt = session.frames.samples().back().time;
    for (int tick = 0; tick < 20; ++tick) {
        session.update(kSize, 1);
        EXPECT_TRUE(session.frames.isAtRest() && !session.isMoving());
    }
    EXPECT_EQ(session.frames.samples().back().time, drawnAt);

    session.timeline.play();
    session.update(kSize, 0.25);
    EXPECT_TRUE(session.isMoving());
    session.timeline.pause();
    EXPECT_NEAR(timeShown(), 1.25, 0.01);
    session.saveScreenshot(folder / "shot.png");
    settled();
    EXPECT_NEAR(ballTimeIn(readPng(folder / "shot.png")), 1.25, 0.01);

    session.open({cloud});
    settled();
    EXPECT_FALSE(session.timeline.clip());
}

TEST_F(ViewingAClip, ItStartsByItselfIfTheDeviceKeepsUp) {
    session.open({ball});
    ASSERT_TRUE(runUntil([&] { return session.timeline.clip() && session.frames.isAtRest(); }));
    const bool isQuick = session.frames.isQuick();
    session.update(kSize, 0.25);
    EXPECT_EQ(session.timeline.time(), isQuick ? 0.25 : 0);
}

TEST_F(ViewingAClip, CleaningIsShownForOneMomentAndRefusedForTheWhole) {
    open(ball);
    session.timeline.play();
    session.setTrimming({.cleans = true});
    EXPECT_FALSE(session.timeline.isPlaying());
    session.endEdit();
    settled();
    const auto isTold = [&](const char* words) {
        return std::ranges::any_of(session.notices.current(), [&](const Notice& notice) {
            return notice.text.find(words) != std::string::npos;
        });
    };
    EXPECT_TRUE(isTold("Cleaning removes"));
    session.deliver(folder / "whole.stipple", false);
    ASSERT_TRUE(runUntil([&] { return session.tasks().running().empty(); }));
    EXPECT_TRUE(isTold("cannot be cleaned as a whole; tick \"Only this moment\""));
}

TEST_F(ViewingAClip, AClockIsUndoneRedoneAndSaved) {
    open(ball);
    settled();
    const EntityClock clock{.offset = 0.25, .rate = 0.5, .loops = true};
    session.document.items[0].listed.clock = clock;
    session.apply(session.document.items[0]);
    EXPECT_NEAR(timeShown(), 0.75, 0.01);
    EXPECT_GT(session.timeline.clip()->duration, 3);
    session.undo();
    EXPECT_NEAR(timeShown(), 1, 0.01);
    session.redo();
    EXPECT_NEAR(timeShown(), 0.75, 0.01);
    EXPECT_NE(session.unsavedWork(), "");
    session.saveScene(folder / "a.scene.json");
    EXPECT_EQ(readScene(folder / "a.scene.json").entities.at(0).clock, clock);
}

TEST_F(ViewingAClip, AnExportIsOfTheWholeOrOfTheMomentAndAFilmOfTheWhole) {
    convert({ball}, folder / "frames/ball_%02d.ply", {.fps = 2});
    open(folder / "frames/ball_%02d.ply");
    EXPECT_EQ(session.document.stem(), "ball");
    EXPECT_NEAR(timeShown(), 1, 0.01);
    session.deliver(folder / "whole.stipple", false);
    session.exportsMoment = true;
    session.deliver(folder / "moment.ply", false);
    session.saveFilm(folder / "film.mp4");
    settled();
    EXPECT_TRUE(inspect(folder / "whole.stipple").clip);
    EXPECT_NEAR(readSplats(folder / "moment.ply").items.at(0).position[0], 0, 1e-3);
    EXPECT_NE(session.deliveryTo("a.ply", false).commandLine().find("--time=0.066"), std::string::npos);
    const auto framesIn = [](const std::string& film) {
        return Program({"-v", "error", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of",
                        "csv=p=0", film},
                       {}, "/usr/bin/ffprobe")
            .wait()
            .out;
    };
    EXPECT_EQ(framesIn(folder / "film.mp4"), "4\n");
}

TEST_F(Viewing, ACropCountsAsUnsavedUntilItIsExported) {
    session.open({cloud});
    settled();
    session.setTrimming({.crop = {.sphere = Sphere{{}, 1}}});
    EXPECT_NE(session.unsavedWork(), "");
    session.deliver(folder / "out.ply", false);
    settled();
    EXPECT_EQ(session.unsavedWork(), "");
}

TEST_F(Viewing, ThePreviewMarksWhatCleaningRemovesAndAClickMeasures) {
    Splats splats = madeStatue();
    splats.items.push_back({{0.45F, 0.45F, 0.6F}, {-4, -4, -4}});
    session.open({savePly(splats, folder / "statue.ply")});
    const Image plain = settled();
    session.setTrimming({.cleans = true});
    session.endEdit();
    const Image marked = settled();
    std::size_t mark = 0;
    const auto magenta = [&](std::size_t i) {
        return marked.rgba[i] + marked.rgba[i + 2] - 2 * marked.rgba[i + 1];
    };
    for (std::size_t i = 0; i < marked.rgba.size(); i += 4)
        mark = magenta(i) > magenta(mark) ? i : mark;
    EXPECT_GT(magenta(mark), 200);

    // This is a point of the ground.
    session.measureAt(0, 0.5, 0.8);
    ASSERT_TRUE(runUntil([&] { return !session.measured.empty(); }));
    EXPECT_NEAR(session.measured[0].position[2], 0, 0.03);
    session.undo();
    session.endEdit();
    EXPECT_TRUE(settled() == plain);
}

TEST(MeasuredPoints, AreReadInTheCoordinatesOfTheEarth) {
    EXPECT_EQ(MeasuredPoint::at({1, 2, 3}, {}).readings.size(), 1U);
    // The zone's central meridian is at 15 degrees, and has an easting of 500 km.
    const auto readings = MeasuredPoint::at({0, -2, 0}, {Place{0, 15, 10}, "EPSG:32633"}).readings;
    ASSERT_EQ(readings.size(), 3U);
    EXPECT_THAT(readings[1].numbers, testing::EndsWith("0.00000000,15.00000000,12.000"));
    EXPECT_THAT(readings[2].numbers, testing::StartsWith("500000.0000,"));
    EXPECT_EQ(readings[2].caption, "WGS 84 / UTM zone 33N, above the ellipsoid");
}

TEST_F(Viewing, APathReopensAsItsKeyframes) {
    session.open({cloud});
    settled();
    for (int keyframe = 0; keyframe < 3; ++keyframe) {
        session.addKeyframe();
        session.panes.active().navigator.orbit({0.2, 0});
    }
    const CameraPath saved = session.path;
    session.saveCameraPath(folder / "path.json");
    session.path = {.framesBetweenKeyframes = 1};
    session.openCameraPath(folder / "path.json");
    settled();
    ASSERT_EQ(session.path.keyframes.size(), 3);
    EXPECT_EQ(session.path.seconds(), 4);
    EXPECT_LT(glm::distance(session.path.at(1.3).position, saved.at(1.3).position), 1e-9);
}

TEST_F(Viewing, AFlatSourceShowsAtOnceAndIsCutOnceItsLevelsAreBuilt) {
    console.access.cacheFolder = folder / "cache";
    cli::DrawArguments arguments = validated();
    arguments.view.detail.budget = 600;
    Session budgeted(arguments, console, [] {});
    const auto comesTo = [&](const std::function<bool()>& holds) {
        return eventually([&] {
            budgeted.update(kSize, 1);
            return !budgeted.frames.samples().empty() && holds();
        });
    };
    for (int load = 0; load < 2; ++load) {
        load == 0 ? budgeted.open({cloud}) : budgeted.setMemoryCeiling(256 << 20);
        budgeted.update(kSize, 1);
        ASSERT_TRUE(
            comesTo([&] { return budgeted.document.uncutSplats() == 0 && budgeted.frames.isAtRest(); }));
        EXPECT_TRUE(comesTo([&] { return budgeted.frames.samples().back().splats <= 600; }));
        const std::deque<Sample>& samples = budgeted.frames.samples();
        const auto whole = std::ranges::find(samples, 2000, &Sample::splats);
        EXPECT_TRUE(whole != samples.end() || load > 0);
        EXPECT_TRUE(std::all_of(whole, samples.end(), [](const Sample& each) { return each.splats > 300; }));
    }
    EXPECT_EQ(filesIn(folder / "cache").size(), 1);
}

TEST_F(Viewing, EditsShowAtOnceOutliveANewCeilingAndAreSaved) {
    session.open({cloud, cloud, cloud});
    const Image all = settled();
    const std::size_t frameCount = session.frames.samples().size();
    for (int tick = 0; tick < 20; ++tick)
        settled();
    EXPECT_EQ(session.frames.samples().size(), frameCount) << "it should idle";

    std::vector<Item>& items = session.document.items;
    session.remove(0);
    items[0].isVisible = false;
    session.apply(items[0]);
    settled();
    EXPECT_EQ(session.frames.latest().stats[0].drawn, 2000);
    session.remove(0);
    items[0].listed.transform = Placing{{0.5, 0, 0}, {10, 20, 30}, {1, 2, 1}}.toTransform();
    items[0].listed.exposureOffsetEv = -1;
    session.apply(items[0]);
    const Image edited = settled();
    EXPECT_LT(compareImages(all, edited).psnr, 25);

    session.setMemoryCeiling(256 << 20);
    EXPECT_TRUE(settled() == edited);
    EXPECT_EQ(session.frames.latest().memory.ceiling, 256 << 20);

    session.saveScene(cloud + "/cannot be.scene.json");
    EXPECT_EQ(session.notices.current().at(0).kind, Notice::Kind::error);
    EXPECT_NE(session.unsavedWork(), "");
    session.saveScene(folder / "a.scene.json");
    EXPECT_EQ(session.unsavedWork(), "");
    EXPECT_GT(compareImages(reopened(folder / "a.scene.json"), edited).psnr, 60);
    EXPECT_NEAR(session.document.items.at(0).placing->degrees[2], 30, 1e-9);
}

/// Devices that are opened during a test can be lost.
class ViewingOnAWeakGpu : public Viewing {
protected:
    ViewingOnAWeakGpu() {
        simulation().gpus = {{.canBeLost = true}};
        setenv("VK_ADD_LAYER_PATH", kSimulationFolder, 1);
        setenv("VK_INSTANCE_LAYERS", kSimulationLayer, 1);
    }

    ~ViewingOnAWeakGpu() override { unsetenv("VK_INSTANCE_LAYERS"); }

    /// Returns the notice that answers a reset during the next frame.
    Notice reset() {
        session.notices.dismissAll();
        simulation().submissionsUntilReset = 1;
        session.frames.noteSceneChange();
        EXPECT_TRUE(runUntil([&] { return session.deviceName().empty(); }));
        return session.notices.current().back();
    }
};

TEST_F(ViewingOnAWeakGpu, EditsAndTheCameraOutliveResetsUntilTheyComeTooOften) {
    session.open({cloud});
    settled();
    Item& item = session.document.items.at(0);
    item.listed.exposureOffsetEv = -1;
    session.apply(item);
    session.panes.active().navigator.orbit({0.5, 0.2});
    session.update(kSize, 1);
    const Image before = settled();
    for (int restart = 0; restart < 2; ++restart) {
        EXPECT_EQ(reset().kind, Notice::Kind::warning);
        ASSERT_EQ(session.notices.current().size(), 1);
        session.notices.dismissAll();
        ASSERT_TRUE(runUntil([&] { return !session.frames.latest().pictures.empty(); }));
        EXPECT_TRUE(settled() == before);
    }

    EXPECT_EQ(reset().kind, Notice::Kind::error);
    EXPECT_TRUE(session.tasks().running().empty());
    session.saveScene(folder / "a.scene.json");
    EXPECT_GT(compareImages(reopened(folder / "a.scene.json"), before).psnr, 60);
}

TEST_F(Viewing, ASceneThatWasSavedOverItsSourceIsLoadedAgainAsItIs) {
    const std::string other = savePly(randomSplats({.count = 50, .seed = 7}), folder / "other.ply");
    const std::string file = folder / "a.scene.json";
    writeScene({{{cloud}, {other}}}, file);
    session.open({file});
    settled();
    session.add({cloud});
    settled();
    EXPECT_NE(session.unsavedWork(), "");
    session.remove(0);
    session.saveScene(file);
    const Image saved = settled();

    session.setMemoryCeiling(256 << 20);
    EXPECT_TRUE(settled() == saved);
    EXPECT_EQ(session.frames.latest().stats[0].drawn, 2050);
    EXPECT_EQ(session.document.title(), "a.scene.json");
}

TEST_F(Viewing, ATwinIsAlignedLiveAndItsFileKeepsAllElse) {
    cook(cloud, folder / "cloud.untoldgs");
    Model model = modelOf({boxMesh({0.1F, 0.1F, 0.1F})});
    model.nodes.push_back({Transform::compose({0.5, 0, 0}),
                           {0},
                           SplatLink{.payload = "cloud.untoldgs", .exposureOffsetEv = 1}});
    const std::string room = saveModel(model, folder, "room.untold");
    SplatLinks links = readLinks(room);
    session.open({room});
    const Image before = settled();

    Item& item = session.document.items.at(0);
    const Alignment alignment{{0, 0.25, 0}, 45, 0.5};
    session.align(item, item.pieces.at(1), alignment);
    const Image aligned = settled();
    EXPECT_LT(compareImages(before, aligned).psnr, 25);
    item.listed.opacityScale = 0.1F;
    session.apply(item);
    EXPECT_LT(compareImages(settled(), aligned).psnr, 35);

    EXPECT_NE(session.unsavedWork(), "");
    session.saveAlignment(item, item.pieces[1]);
    settled();
    EXPECT_EQ(session.unsavedWork(), "");
    links.at(1).alignment = alignment;
    EXPECT_TRUE(readLinks(room) == links);
    EXPECT_GT(compareImages(reopened(room), aligned).psnr, 60);
}

TEST_F(Viewing, ASplitHasOptionsForEachHalfAndAPairHasTwoEyes) {
    session.open({cloud});
    settled();
    const auto halvesDiffer = [&] {
        const Image left = settled();
        EXPECT_EQ(left.width, kSize.width / 2);
        return left != session.frames.latest().pictures.at(1)->image;
    };
    session.panes.setLayout(Layout::split);
    session.panes.active().navigator.orbit({0.2, 0});
    EXPECT_FALSE(halvesDiffer());
    session.panes.active().options.debug.tint = Tint::overdraw;
    EXPECT_TRUE(halvesDiffer());
    session.panes.setLayout(Layout::stereo);
    EXPECT_TRUE(halvesDiffer());

    session.saveScreenshot(folder / "pair.png");
    const Image left = settled();
    EXPECT_TRUE(readPng(folder / "pair.png") ==
                cli::sideBySide(left, session.frames.latest().pictures[1]->image));
}

TEST_F(Viewing, AStreamedSceneIsFramedByItsBoxIfItsSampleIsCancelledAndThenSharpens) {
    convert({cloud}, folder / "lod-meta.json", {.lodLevels = 2});
    FaultyServer server(folder.path());
    server.misbehave([](const FaultyServer::Request& request) {
        return FaultyServer::Fault{.delayMs = request.path.ends_with(".webp") ? 3'600'000 : 0};
    });
    session.panes.active().options.detail.quality = Quality::full;
    session.panes.active().options.filter = Filter::trained;
    session.open({server.url("lod-meta.json")});
    ASSERT_TRUE(runUntil(
        [&] { return server.requests().size() > 0 && server.requests().back().path.ends_with(".webp"); }));
    EXPECT_FALSE(session.isFramed());
    server.misbehave({});
    EXPECT_TRUE(session.cancelLoading());
    settled();
    EXPECT_EQ(session.frames.samples().front().splats, 0);
    EXPECT_EQ(session.frames.samples().back().splats, 2000);
}

} // namespace
} // namespace stipple::test
