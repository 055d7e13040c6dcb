// Clips on their way through `convert`: to a PLY, to frames, edited, and merged.

#include "core/splat_arrays.hpp"
#include "support/clip_files.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/splat_errors.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>
#include <stipple/cook.hpp>
#include <stipple/scene_file.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class ClipConversion : public testing::Test {
protected:
    ClipConversion() { writeSplats(clip, ply); }

    std::size_t filesUnder(const std::string& name) const { return filesIn(folder / name).size(); }

    /// Frame N has N + 1 splats. They are numbered from 1, and are another tool's.
    std::string sequence(const std::string& name, std::uint32_t frames) const {
        for (std::uint32_t i = 1; i <= frames; ++i)
            folder.write(fmt::format("{}/f{}.ply", name, i),
                         PlyFile(randomSplats({.count = i, .seed = i})).bytes());
        return folder / name;
    }

    /// Checks that the one clip which a scene makes shows what its entities do, each on its own clock.
    static void expectMergedAlike(const std::string& scene, const std::vector<double>& times) {
        const TempFolder scratch;
        const Splats merged = readSplats(scene);
        for (const double time : times) {
            writeSplats(merged, scratch / "moment.ply", {.read = {.time = time}});
            const Splats expected = readSplats(scene, {.time = time});
            const Splats actual = readSplats(scratch / "moment.ply");
            ASSERT_EQ(actual.size(), expected.size()) << time;
            EXPECT_TRUE(sameSplats(inOrderOf(actual, expected), expected,
                                   {.position = 1e-4, .rotation = 1e-4, .opacity = 1e-4}))
                << time;
        }
    }

    const TempFolder folder;
    Splats clip = randomClip({.count = 40, .shDegree = 1}, 0.5);
    const std::string ply = folder / "clip.ply";
    Warnings warnings;
};

TEST_F(ClipConversion, APlyKeepsEveryTermAndHasNoneThatIsUnused) {
    clip.clip = {0.5, 24};
    for (Motion& motion : clip.motions)
        motion.time = static_cast<float>(motion.time);
    clip.motions[0].fade = INFINITY;
    clip.motions[1].start = 1.0 / 3;
    clip.columns = {{"label", ColumnType::u8}};
    clip.columnValues.assign(clip.size(), 7);
    const auto expectRoundTrip = [&] {
        warnings.text.clear();
        writeSplats(clip, ply, {}, warnings.control());
        Splats read = readSplats(ply, {.columns = true});
        setColumns(read, clip.columns);
        EXPECT_EQ(read.clip, clip.clip);
        EXPECT_TRUE(read.motions == clip.motions && read.columnValues == clip.columnValues &&
                    read.comments.empty());
        EXPECT_TRUE(sameSplats(read, clip));
        return readFile(ply);
    };
    EXPECT_THAT(expectRoundTrip(), HasSubstr("comment sogst.time_max 0.5\ncomment sogst.fps 24\n"));
    EXPECT_THAT(warnings.text, HasSubstr("jerk, spin, start and end"));

    clip = reducedTo(ClipDialect::sogst, clip);
    EXPECT_THAT(
        expectRoundTrip(),
        HasSubstr("t_sigma\nproperty float ax\nproperty float ay\nproperty float az\nproperty uchar"));
    EXPECT_EQ(warnings.text, "");
    clip = reducedTo(ClipDialect::freeTime, clip);
    EXPECT_THAT(expectRoundTrip(), HasSubstr("t_sigma\nproperty uchar"));
}

TEST_F(ClipConversion, APlyIsNotWrittenBesideAnotherClock) {
    folder.write("clip.sogst.json", R"({"time_min": -1})");
    EXPECT_TRUE(throwsError(ErrorKind::loss, "overruled", [&] { convert({ply}, ply); }));
}

TEST_F(ClipConversion, AStillFormatNeedsAMoment) {
    for (const auto& [source, output] :
         {std::pair{ply, folder / "a.spz"}, {sequence("in", 2), folder / "a.ply"}}) {
        for (const char* remedy : {"--time", "out_%04d", ".stipple"})
            EXPECT_TRUE(throwsError(ErrorKind::loss, remedy, [&] { convert({source}, output); }));
        EXPECT_FALSE(fs::exists(output));
        convert({source}, output, {.read = {.time = 0}});
        const std::string first = readFile(output);
        warnings.text.clear();
        convert({source}, output, {.allowLoss = true}, warnings.control());
        EXPECT_EQ(readFile(output), first);
        EXPECT_THAT(warnings.text, HasSubstr("only its first moment"));
    }
    EXPECT_TRUE(throwsError(ErrorKind::loss, "--time", [&] { cook(ply, folder / "a.untoldgs"); }));
}

TEST_F(ClipConversion, EachFrameIsItsMoment) {
    const ConvertReport report = convert({ply}, folder / "out/f_%03d.ply", {.fps = 7});
    EXPECT_EQ(report.frames, 4);
    EXPECT_EQ(filesUnder("out"), 4);
    std::uint64_t splats = 0;
    for (int frame = 0; frame < 4; ++frame) {
        const Splats expected = readSplats(ply, {.time = frame / 7.0});
        EXPECT_TRUE(sameSplats(readSplats(folder / fmt::format("out/f_{:03}.ply", frame)), expected));
        splats += expected.size();
    }
    EXPECT_EQ(report.splatsWritten, splats);
    EXPECT_EQ(writeSplats(clip, folder / "memory/%d.splat").frames, 15);
}

TEST_F(ClipConversion, EveryStillFormatTakesFramesAndEmptyOnes) {
    const std::string source = sequence("in", 2);
    folder.write("in/f3.ply", PlyFile(Splats{}).bytes());
    for (const std::string ending : {".ply", ".compressed.ply", ".spz", ".sog", "/meta.json",
                                     "/lod-meta.json", ".splat", ".glb", ".untoldgs", ".stipple"}) {
        const TempFolder own;
        for (int run = 0; run < 2; ++run)
            EXPECT_EQ(convert({source}, own / ("f%d" + ending), {.overwrite = !keepsLabels()}).splatsWritten,
                      3)
                << ending;
        EXPECT_EQ(inspect(own.path().string()).clip, (Clip{0.1, 30, true})) << ending;
        EXPECT_EQ(readSplats(own / ("f%d" + ending), {.time = 0.05}).size(), 2) << ending;
        EXPECT_LT(readSplats(own.path().string(), {.time = 0.09}).items.at(0).opacity, 0.005) << ending;
    }
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "nothing to write",
                            [&] { convert({source}, folder / "out/%d.ply", {.minOpacity = 1}); }));
    EXPECT_FALSE(fs::exists(folder / "out"));
}

TEST_F(ClipConversion, AShorterSequenceLeavesNoFrameOfALongerOne) {
    SKIP_WITHOUT_LABELS();
    // So many frames are more than are kept open at once.
    EXPECT_EQ(convert({ply}, folder / "out/%d.splat", {.fps = 260}).frames, 130);
    convert({ply}, folder / "last.splat", {.read = {.time = 127.0 / 260}});
    EXPECT_EQ(readFile(folder / "out/127.splat"), readFile(folder / "last.splat"));
    convert({ply}, folder / "out/%d.splat", {.fps = 4});
    EXPECT_EQ(filesUnder("out"), 2);
    convert({ply}, folder / "sog/%d/meta.json", {.fps = 6});
    convert({ply}, folder / "sog/%d/meta.json", {.fps = 4});
    EXPECT_FALSE(fs::exists(folder / "sog/2"));
}

TEST_F(ClipConversion, AFailureLeavesTheEarlierFrames) {
    const std::string source = sequence("in", 3);
    convert({source}, folder / "out/%d.ply");
    const auto before = filesIn(folder / "out");
    Splats unusable = randomSplats({.count = 1});
    unusable.items[0].rotation = {};
    folder.write("in/f3.ply", PlyFile(unusable).bytes());
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "f3.ply", [&] {
        convert({source}, folder / "out/%d.ply", {.transform = {.translation = {1, 0, 0}}});
    }));
    EXPECT_EQ(filesIn(folder / "out"), before);
}

TEST_F(ClipConversion, NoCaptureIsLostToASequence) {
    SKIP_WITHOUT_LABELS();
    const std::string source = sequence("in", 3), pattern = folder / "in/f%d.ply";
    const auto before = filesIn(source);
    EXPECT_TRUE(
        throwsError(ErrorKind::io, "f1.ply: may be a capture", [&] { convert({ply}, pattern, {.fps = 1}); }));
    EXPECT_TRUE(throwsError(ErrorKind::io, "f1.ply", [&] { convert({source}, pattern); }));
    EXPECT_EQ(filesIn(source), before);
    convert({ply}, folder / "own/%d.ply", {.fps = 4});
    EXPECT_TRUE(throwsError(ErrorKind::io, "files that are read",
                            [&] { convert({folder / "own"}, folder / "own/%d.ply"); }));

    // A source that is named again is replaced, and what takes its place is as well protected.
    convert({pattern}, pattern);
    EXPECT_EQ(filesUnder("in"), 3);
    EXPECT_EQ(readSplats(folder / "in/f2.ply").size(), 3);
    EXPECT_TRUE(throwsError(ErrorKind::io, "may be a capture", [&] { convert({ply}, pattern); }));
    convert({ply}, pattern, {.overwrite = true, .fps = 1}, warnings.control());
    EXPECT_EQ(readSplats(folder / "in/f2.ply").size(), 3);
    EXPECT_THAT(warnings.text, HasSubstr("2 protected files"));
}

TEST_F(ClipConversion, WhatCannotBeRightIsRefused) {
    const auto refuses = [&](const std::string& output, const ConvertOptions& options,
                             std::string_view text) {
        return throwsError(ErrorKind::invalidArgument, text,
                           [&] { convert({ply}, folder / output, options); });
    };
    EXPECT_TRUE(refuses("a.ply", {.clean = true}, "cannot be cleaned as a whole"));
    EXPECT_TRUE(refuses("a.stipple", {.decimateCount = 5}, "cannot be decimated as a whole"));
    EXPECT_TRUE(refuses("%d.ply", {.upright = true}, "each frame in its own way"));
    EXPECT_TRUE(refuses("%d.ply", {.read = {.time = 0}}, "one moment"));
    EXPECT_TRUE(refuses("%d.ply", {.fps = 0}, "frame rate"));
    EXPECT_TRUE(refuses("%d.untoldgs", {.lodLevels = 2}, "tiers"));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "does not change",
                            [&] { writeSplats(randomSplats({.count = 1}), folder / "%d.ply"); }));
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "cannot move",
                            [&] { convert({ply}, folder / "a.ply", {.environment = ply}); }));
    EXPECT_EQ(convert({ply}, folder / "%d.ply", {.decimateCount = 5, .effort = 0, .fps = 4}).splatsWritten,
              10);
    clip.clip = Clip{.duration = 1000};
    EXPECT_TRUE(throwsError(ErrorKind::limit, "1000000 frames",
                            [&] { writeSplats(clip, folder / "%d.ply", {.fps = 1000}); }));
}

TEST_F(ClipConversion, ATransformedClipHasTheTransformedMoments) {
    ConvertOptions options{.transform = Transform::compose({1, 2, 3}, {0.5, 0.5, -0.5, 0.5}, {2, 2, 2})};
    convert({ply}, folder / "whole.ply", options);
    options.read.time = 0.3;
    convert({ply}, folder / "moment.ply", options);
    EXPECT_TRUE(
        sameSplats(readSplats(folder / "whole.ply", {.time = 0.3}), readSplats(folder / "moment.ply")));
}

TEST_F(ClipConversion, ACropJudgesASplatByWhereItIsWithinTheClip) {
    const Splats two{.items = {{.position = {-10, 0, 0}}, {.position = {0, 0.5, 0}}},
                     .clip = Clip{},
                     .motions = {{.time = -10, .velocity = {1, 0, 0}}, {.time = -10, .velocity = {1, 0, 0}}}};
    writeSplats(two, ply, {.crop = Bounds{{-1, -1, -1}, {1, 1, 1}}});
    EXPECT_TRUE(sameSplats(readSplats(ply, {.time = 0.5}), {.items = {{.position = {0.5, 0, 0}}}}));
}

TEST_F(ClipConversion, EntitiesMergeIntoOneClipOnTheirOwnClocks) {
    writeSplats(randomSplats({.count = 3, .seed = 9}), folder / "still.ply");
    sequence("in", 4);
    const std::string scene = folder.write("a.scene.json", R"({"entities": [{"splat": "still.ply"},
{"splat": "clip.ply", "translation": [10, 0, 0], "clock": {"offset": -0.25, "rate": 0.5}},
{"splat": "clip.ply", "translation": [20, 0, 0], "clock": {"offset": 0.1, "loop": true}},
{"splat": "clip.ply", "translation": [30, 0, 0], "clock": {"offset": 0.4, "rate": -1}},
{"splat": "clip.ply", "translation": [40, 0, 0], "clock": {"offset": 0.2, "rate": 0}},
{"splat": "in", "translation": [50, 0, 0], "sourceFps": 4, "clock": {"rate": -1, "loop": true}},
{"splat": "in/f%d.ply", "translation": [60, 0, 0], "sourceFps": 8}]})");
    EXPECT_EQ(readSplats(scene).clip, (Clip{1.5, 30}));
    EXPECT_EQ(inspect(scene).clip, (Clip{1.5, 30}));
    EXPECT_EQ(inspect(scene).levels[0], 3 + 4 * 40 + 2 * 10);
    EXPECT_TRUE(sameSplats(
        readSplats(
            folder.write(
                "one.json",
                R"({"entities": [{"splat": "clip.ply", "clock": {"offset": 0.1, "rate": 2, "loop": true}}]})"),
            {.time = 0.3}),
        readSplats(ply, {.time = 0.2})));
    expectMergedAlike(scene, {0, 0.25, 0.45, 0.5, 0.8, 1, 1.4});
    EXPECT_EQ(convert({scene}, folder / "out/%d.ply", {.fps = 2}).frames, 3);
}

TEST_F(ClipConversion, SequencesThatKeepStepMergeIntoASequence) {
    sequence("in", 4);
    const auto sceneWith = [&](std::string_view clock) {
        return folder.write("a.scene.json", fmt::format(R"({{"entities": [{{"splat": "in", "sourceFps": 7}},
{{"splat": "in", "sourceFps": 14, "translation": [9, 0, 0], "clock": {}}}]}})",
                                                        clock));
    };
    const std::string scene = sceneWith(fmt::format(R"({{"offset": {}, "rate": 0.5}})", -1.0 / 14));
    const Clip merged = readSplats(scene).clip.value();
    EXPECT_TRUE(merged.isSequence);
    EXPECT_DOUBLE_EQ(merged.duration, 5.0 / 7);
    expectMergedAlike(scene, {0, 1.0 / 7, 2.0 / 7, 3.0 / 7, 4.0 / 7});
    EXPECT_FALSE(readSplats(sceneWith(R"({"offset": 0.01, "rate": 0.5})")).clip.value().isSequence);
    EXPECT_TRUE(throwsError(ErrorKind::limit, "loops more than",
                            [&] { readSplats(sceneWith(R"({"rate": 900, "loop": true})")); }));
}

TEST_F(ClipConversion, ASceneFileKeepsItsClocks) {
    const std::string path = folder / "inner.scene.json";
    const SceneFileEntity entity{
        .splat = sequence("in", 2) + "/f%d.ply", .clock = {1, -2, true}, .sourceFps = 12.5};
    writeScene({{entity, {ply}}}, path);
    const SceneFile scene = readScene(path, warnings.control());
    EXPECT_EQ(scene.entities.at(0).splat, entity.splat);
    EXPECT_EQ(scene.entities[0].clock, entity.clock);
    EXPECT_EQ(warnings.text, "");
    const auto entityWith = [&](std::string_view keys) {
        return readScene(folder.write(
                             "a.json",
                             fmt::format(R"({{"entities": [{{"splat": "inner.scene.json", {}}}]}})", keys)))
            .entities.at(0);
    };
    const SceneFileEntity nested =
        entityWith(R"("clock": {"offset": 3, "rate": 4}, "sourceFps": 5, "duration": 6)");
    EXPECT_EQ(nested.clock, (EntityClock{1 - 2 * 3, -2 * 4, true}));
    EXPECT_EQ(nested.sourceFps, 12.5);
    EXPECT_EQ(nested.duration, 6);
    for (const auto& [keys, text] : {std::pair{R"("sourceFps": 0)", "sourceFps must be above 0"},
                                     {R"("duration": 1e6)", "at most 86400"},
                                     {R"("clock": {"loop": 1})", "clock.loop"},
                                     {R"("clock": {"rate": 1e300})", "too large"}})
        EXPECT_TRUE(throwsError(ErrorKind::corrupt, text, [&] { entityWith(keys); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "duration",
                            [&] { writeScene({{{.splat = ply, .duration = -1}}}, path); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "clock",
                            [&] { writeScene({{{.splat = ply, .clock = {NAN}}}}, path); }));
}

} // namespace
} // namespace stipple::test
