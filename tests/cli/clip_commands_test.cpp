// The commands, on sources that change with time.

#include "support/passing_ball.hpp"
#include "support/program.hpp"
#include "support/system.hpp"

#include <stipple/convert.hpp>
#include <stipple/scene_file.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using Words = std::vector<std::string>;
using Times = std::vector<double>;

constexpr double kSlack = 0.01;

class ClipCommands : public testing::Test {
protected:
    ClipCommands() {
        writeSplats(passingBall(), clip);
        writeCameras({ballCamera()}, folder / "one.json");
        writeCameras({ballCamera(), ballCamera(), ballCamera()}, folder / "three.json");
    }

    static Outcome succeed(const Words& arguments) {
        Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome;
    }

    static json infoOf(Words arguments) {
        arguments.insert(arguments.begin(), {"info", "--json"});
        return json::parse(succeed(arguments).out);
    }

    /// Renders into a folder, and returns the moment that each picture shows.
    Times timesShown(const std::string& source, const char* cameras, Words flags) const {
        const TempFolder out;
        flags.insert(flags.begin(), {"render", source, "--cameras", folder / cameras, "-o", out / "all"});
        EXPECT_EQ(succeed(flags).err, "");
        Times times;
        for (const auto& [name, bytes] : filesIn(out / "all"))
            times.push_back(ballTimeIn(readPng(out / ("all/" + name))));
        return times;
    }

    const TempFolder folder;
    const std::string clip = folder / "ball.ply";
};

TEST_F(ClipCommands, ConvertWritesAMomentOrASequenceAndInfoTellsTheLength) {
    EXPECT_EQ(infoOf({clip})["duration"], 2);
    EXPECT_THAT(succeed({"info", clip}).out, HasSubstr("duration   2 s\n"));
    succeed({"convert", clip, "--time", "1.5", folder / "still.ply"});
    EXPECT_NEAR(readSplats(folder / "still.ply").items.at(0).position[0], 0.5, 1e-5);
    EXPECT_EQ(infoOf({folder / "still.ply"})["duration"], 0);
    succeed({"export", "--input", clip, "--time", "0.5", "--output", folder / "still.untoldgs"});
    EXPECT_NEAR(readSplats(folder / "still.untoldgs").items.at(0).position[0], -0.5, 1e-3);

    const std::string pattern = folder / "frames/ball_%03d.ply";
    EXPECT_THAT(succeed({"convert", clip, "--fps", "2", pattern}).out, HasSubstr("in 4 frames"));
    for (const std::string& source : {pattern, folder / "frames"}) {
        const json info = infoOf({source, "--source-fps", "8"});
        EXPECT_EQ(info["duration"], 0.5);
        EXPECT_EQ(info["frameRate"], 8);
        EXPECT_EQ(info["isSequence"], true);
    }
    for (const char* flag : {"--source-fps=0", "--source-fps=1001", "--duration=0", "--time=nan", "--fps=-1"})
        EXPECT_EQ(runProgram({"convert", clip, flag, folder / "bad.ply"}).status, 2) << flag;
    EXPECT_FALSE(fs::exists(folder / "bad.ply"));
}

TEST_F(ClipCommands, FramesThatAShellListsAreNotTakenForAStillInSilence) {
    succeed({"convert", clip, "--fps", "2", folder / "frames/%d.ply"});
    Words frames;
    for (const auto& [name, bytes] : filesIn(folder / "frames"))
        frames.push_back(folder / ("frames/" + name));
    for (Words words : {Words{"convert"}, Words{"render", "--size", "32x32", "-o", folder / "all.png"}}) {
        words.insert(words.end(), frames.begin(), frames.end());
        if (words[0] == "convert")
            words.push_back(folder / "all.ply");
        EXPECT_THAT(succeed(words).err, HasSubstr("these 4 numbered sources"));
    }
    EXPECT_EQ(succeed({"convert", frames[0], frames[0], frames[0], folder / "same.ply"}).err, "");
}

TEST_F(ClipCommands, PicturesPlayTheClipUnlessTheyAreOfOneMoment) {
    const auto near = [](const Times& times) { return Pointwise(DoubleNear(kSlack), times); };
    EXPECT_THAT(timesShown(clip, "three.json", {}), near({0, 1.0 / 30, 2.0 / 30}));
    EXPECT_THAT(timesShown(clip, "three.json", {"--time=0.5"}), near({0.5, 0.5, 0.5}));
    EXPECT_THAT(timesShown(clip, "three.json", {"--time=0.5", "--fps=4", "--speed=2"}), near({0.5, 1, 1.5}));
    EXPECT_THAT(timesShown(clip, "one.json", {"--time=0.5", "--fps=2"}), near({0.5, 1, 1.5}));

    const std::string scene = folder / "backwards.scene.json";
    writeScene({{{.splat = clip, .clock = {.offset = 0.5, .rate = -1, .loops = true}}}}, scene);
    EXPECT_THAT(timesShown(scene, "three.json", {"--time=0.25", "--fps=2"}), near({0.25, 1.75, 1.25}));

    const Words one{"render", clip, "--cameras", folder / "one.json", "-o", folder / "a.png"};
    EXPECT_THAT(succeed(one).err, HasSubstr("the moment at 0 s of a clip of 2 s"));
}

TEST_F(ClipCommands, ASequenceFilmedAtItsOwnRateShowsEachFrameOnce) {
    // At 49 a second, a frame's time times the rate falls short of its number for several frames.
    succeed({"convert", clip, "--fps", "5", folder / "frames/%d.ply"});
    Times expected;
    for (int frame = 0; frame < 10; ++frame)
        expected.push_back(frame / 5.0);
    EXPECT_THAT(timesShown(folder / "frames", "one.json", {"--source-fps=49", "--fps=49"}),
                Pointwise(DoubleNear(kSlack), expected));
}

TEST_F(ClipCommands, AFilmFromOneCameraLastsAsLongAsTheClip) {
    SKIP_UNLESS_POSIX("ffmpeg");
    const auto film = [&](Words flags) {
        flags.insert(flags.begin(),
                     {"render", clip, "--size=32x16", "--up=-y", "--fps=2", "-o", folder / "a.mp4"});
        return runProgram(flags);
    };
    EXPECT_THAT(film({"--stats", folder / "stats.json"}).out, HasSubstr(": 4 frames"));
    EXPECT_EQ(json::parse(readFile(folder / "stats.json"))["frames"][3]["time"], 1.5);
    EXPECT_THAT(film({"--speed=0", "--time=1"}).out, HasSubstr(": 16 frames")) << "a turntable";
    EXPECT_THAT(film({"--time=2"}).err, HasSubstr("nothing is left to play"));
}

TEST_F(ClipCommands, CompareLooksAtSeveralMomentsUnlessOneIsChosen) {
    Splats slower = passingBall();
    slower.motions[0].velocity[0] = 0.9F;
    writeSplats(slower, folder / "slower.ply");
    Words arguments{"compare", clip, folder / "slower.ply", "--cameras", folder / "three.json", "--json"};
    const json views = json::parse(succeed(arguments).out)["views"];
    EXPECT_EQ(views[1]["time"], 1);
    EXPECT_GT(views[0]["psnr"].get<double>(), views[2]["psnr"].get<double>() + 5);
    arguments.emplace_back("--time=0");
    EXPECT_GT(json::parse(succeed(arguments).out)["psnr"], 60);
}

TEST_F(ClipCommands, BenchPlaysAgainstTheClockAndSavesFramesWithTheirTimes) {
    succeed({"convert", clip, folder / "ball.stipple"});
    const json report =
        json::parse(succeed({"bench", folder / "ball.stipple", "--cameras", folder / "one.json", "--time=0.5",
                             "--play=1", "--fps=20", "--out", folder / "seen", "--pictures=2", "--json"})
                        .out);
    EXPECT_EQ(report["drawnFrames"].get<int>() + report["skippedFrames"].get<int>(), 20);
    EXPECT_EQ(report["emptyFrames"], 0);
    EXPECT_EQ(report["drawn"]["median"], 1);
    EXPECT_GE(report["wallMs"]["max"], report["wallMs"]["median"]);
    ASSERT_EQ(report["memory"].size(), 5);
    EXPECT_GT(report["memory"][4]["processBytes"], 1 << 20);
    for (int index = 0; const json& frame : report["frames"])
        EXPECT_GE(frame["time"], 0.5 + index++ / 20.0 - 1e-6) << "no frame is drawn before it is due";

    ASSERT_FALSE(report["pictures"].empty());
    for (const json& picture : report["pictures"]) {
        EXPECT_GE(picture["time"], 0.75);
        if (picture["late"] == true)
            continue;
        EXPECT_NEAR(ballTimeIn(readPng(picture["path"])), std::min(picture["time"].get<double>(), 2.0),
                    kSlack);
    }
    EXPECT_EQ(runProgram({"bench", clip, "--fps=20"}).status, 2);
}

} // namespace
} // namespace stipple::test
