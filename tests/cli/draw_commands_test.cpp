#include "support/files.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"

#include <stipple/image.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

namespace stipple::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

/// A red ball at the origin and a smaller green one toward -y, which is up.
class DrawCommands : public testing::Test {
protected:
    static std::string plyOf(const std::string& rows) {
        std::string header =
            "ply\nformat ascii 1.0\nelement vertex " + std::to_string(std::ranges::count(rows, '\n')) + '\n';
        for (const char* name : {"x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0", "scale_1",
                                 "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"})
            header += std::string("property float ") + name + '\n';
        return header + "end_header\n" + rows;
    }

    static Outcome succeed(const std::vector<std::string>& arguments) {
        Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome;
    }

    static std::vector<int> pixel(const Image& image, int x, int y) {
        const auto first = image.rgba.begin() + 4L * (y * image.width + x);
        return {first, first + 4};
    }

    static int brightestRow(const Image& image, int channel) {
        std::size_t brightest = channel;
        for (std::size_t i = channel; i < image.rgba.size(); i += 4)
            brightest = image.rgba[i] > image.rgba[brightest] ? i : brightest;
        return static_cast<int>(brightest / 4) / image.width;
    }

    const TempFolder folder;
    const std::string red = "0 0 0 1.7725 -2 -2 9 -1.5 -1.5 -1.5 1 0 0 0\n";
    const std::string source =
        folder.write("balls.ply", plyOf(red + "0 -1 0 -2 1.7725 -2 9 -2 -2 -2 1 0 0 0\n"));
    const std::string cameras = folder.write("cameras.json", R"([
        {"img_name": "front \"A\"", "width": 65, "height": 49, "fx": 50, "fy": 50, "position": [0, 0, -3],
         "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]},
        {"width": 32, "height": 32, "fx": 50, "fy": 50, "position": [0, 0, 3],
         "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}])");
};

TEST_F(DrawCommands, FarSplatsAreFilteredUnlessTheTrainedPictureIsAskedFor) {
    const std::string dust =
        savePly(randomSplats({.count = 50'000, .minLogScale = -6, .maxLogScale = -3}), folder / "dust.ply");
    const auto pictureWith = [&](std::vector<std::string> flags) {
        flags.insert(flags.begin(), {"render", dust, "--size", "48x32", "--out", folder / "a.png"});
        succeed(flags);
        return readPng(folder / "a.png");
    };
    const Image automatic = pictureWith({});
    const Image trained = pictureWith({"--filter", "trained"});
    const Image reference = pictureWith({"--supersample", "16"});
    EXPECT_EQ(pictureWith({"--filter", "auto"}).rgba, automatic.rgba);
    EXPECT_EQ(pictureWith({"--filter-variance", "0.3"}).rgba, automatic.rgba);
    EXPECT_GT(compareImages(reference, automatic).psnr, compareImages(reference, trained).psnr + 10);
    for (const char* flags : {"--supersample=0", "--supersample=17", "--supersample=1.5", "--filter=box"})
        EXPECT_EQ(runProgram({"render", dust, "--out", folder / "a.png", flags}).status, 2) << flags;
    EXPECT_EQ(runProgram({"render", dust, "--out", folder / "a.png", "--supersample=2", "--live"}).status, 2);
}

TEST_F(DrawCommands, RenderFramesTheSceneUprightUnlessToldOtherwise) {
    succeed({"render", source, "--out", folder / "new/a.PNG", "--size", "120x90"});
    const Image upright = readPng(folder / "new/a.PNG");
    EXPECT_EQ(upright.width, 120);
    EXPECT_LT(brightestRow(upright, 1), brightestRow(upright, 0) - 20);

    succeed({"render", source, "--out", folder / "b.png", "--size", "120x90", "--up", "y"});
    const Image flipped = readPng(folder / "b.png");
    EXPECT_GT(brightestRow(flipped, 1), brightestRow(flipped, 0) + 20);

    succeed({"render", source, "--out", folder / "c.png", "--size", "120x90", "--up", "-y"});
    EXPECT_TRUE(readPng(folder / "c.png") == upright);
}

TEST_F(DrawCommands, RenderNumbersItsPicturesAndWritesStatistics) {
    succeed({"render", source, "--cameras", cameras, "--out", folder / "out", "--background", "0,0,1",
             "--quality", "full", "--stats", folder / "stats.json"});
    EXPECT_EQ(pixel(readPng(folder / "out/00000.png"), 32, 24), (std::vector{252, 0, 3, 255}));
    EXPECT_EQ(pixel(readPng(folder / "out/00001.png"), 16, 16), (std::vector{0, 0, 255, 255}));

    const json frames = json::parse(readFile(folder / "stats.json")).at("frames");
    ASSERT_EQ(frames.size(), 2);
    EXPECT_EQ(frames[0].at("drawn"), 2);
    EXPECT_EQ(frames[1].at("drawn"), 0);
    EXPECT_EQ(frames[0].at("overflow"), 0);
    EXPECT_GE(frames[0].at("bytesRead"), std::filesystem::file_size(source));
    EXPECT_GT(frames[0].at("gpuBytes"), 0);
    EXPECT_GT(frames[0].at("gpuMs"), 0);
}

TEST_F(DrawCommands, RenderTakesSceneFilesAndOrbits) {
    const std::string scene = folder.write("two.scene.json", R"({"entities": [
        {"splat": "balls.ply", "translation": [1, 0, 0], "opacityScale": 0.5}, {"splat": "balls.ply", "scale": [-1, 1, 1]}]})");
    succeed({"render", scene, "--orbit", "3", "--size", "48x32", "--out", folder / "turn", "--stats",
             folder / "stats.json"});
    EXPECT_EQ(json::parse(readFile(folder / "stats.json")).at("frames").at(2).at("drawn"), 4);
    EXPECT_FALSE(readPng(folder / "turn/00002.png") == readPng(folder / "turn/00000.png"));
}

TEST_F(DrawCommands, BenchReportsEachCameraByStage) {
    const json report =
        json::parse(succeed({"bench", source, "--cameras", cameras, "--json", "--frames", "2"}).out);
    EXPECT_FALSE(report.at("device").get<std::string>().empty());
    const json& view = report.at("views").at(0);
    EXPECT_EQ(view.at("name"), "front \"A\"");
    EXPECT_EQ(view.at("drawn"), 2);
    EXPECT_GT(view.at("gpuMs"), 0);
    EXPECT_GT(view.at("wallMs"), 0);
    EXPECT_GT(view.at("stages").at("blend"), 0);
    EXPECT_EQ(report.at("views").at(1).at("name"), "00001");
}

TEST_F(DrawCommands, BenchHasAColumnForAStageThatOnlySomeViewsHave) {
    // The second camera sees a deep stack of walls, and so skips hidden splats.
    std::string walls;
    for (int i = 0; i < 6000; ++i)
        walls += "0 0 " + std::to_string(i * 0.01) + " 1 1 1 9 5 5 -9 1 0 0 0\n";
    const std::string views = folder.write("views.json", R"([
        {"width": 64, "height": 48, "fx": 50, "fy": 50, "position": [0, 0, 99],
         "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]},
        {"width": 640, "height": 480, "fx": 500, "fy": 500, "position": [0, 0, -1],
         "rotation": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}])");
    const std::string table =
        succeed({"bench", folder.write("walls.ply", plyOf(walls)), "--cameras", views, "--frames", "3"}).out;
    EXPECT_THAT(table, HasSubstr("sift"));
    std::istringstream text(table);
    std::vector<std::size_t> widths;
    for (std::string line; std::getline(text, line);)
        widths.push_back(line.size());
    ASSERT_EQ(widths.size(), 4);
    EXPECT_THAT(std::vector(widths.begin() + 2, widths.end()), testing::Each(widths[1]));
}

TEST_F(DrawCommands, BenchCountsSamplesOrTimesAPath) {
    const auto viewsOf = [&](const std::string& flag) {
        return json::parse(succeed({"bench", source, "--cameras", cameras, "--json", flag}).out).at("views");
    };
    const json counted = viewsOf("--samples").at(0);
    EXPECT_GT(counted.at("overdraw").at("blended"), 0);
    EXPECT_EQ(counted.at("overdraw"), counted.at("overdrawWithoutStop"));

    const json path = viewsOf("--live");
    EXPECT_EQ(path.size(), 2);
    EXPECT_EQ(path.at(0).at("drawn"), 2);
    EXPECT_GT(path.at(1).at("gpuMs"), 0);
    EXPECT_THAT(succeed({"bench", source, "--cameras", cameras, "--live"}).out,
                HasSubstr("2 frames: median"));
}

TEST_F(DrawCommands, CompareScoresEachViewAndShowsTheDifference) {
    const std::string other = folder.write("red.ply", plyOf(red));
    const json report = json::parse(
        succeed({"compare", source, other, "--cameras", cameras, "--json", "--diff", folder / "diff"}).out);
    const double front = report.at("views").at(0).at("psnr");
    EXPECT_LT(front, 35);
    EXPECT_EQ(report.at("views").at(1).at("psnr"), 100);
    EXPECT_EQ(report.at("views").at(1).at("blank"), true);
    EXPECT_NEAR(report.at("psnr"), front, 0.01);
    EXPECT_LT(report.at("ssim"), 1);
    const Image difference = readPng(folder / "diff/00000.png");
    EXPECT_EQ(pixel(difference, 32, 8)[1], 255);
    EXPECT_EQ(pixel(difference, 32, 24)[1], 0);
}

TEST_F(DrawCommands, CompareRefusesWhatIsBlankOrEmpty) {
    const auto expectRefusal = [](const std::vector<std::string>& arguments, const std::string& cause) {
        const Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 1);
        EXPECT_EQ(outcome.out, "");
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    };
    const std::string behind = folder.write("behind.ply", plyOf("90 0 0 1 1 1 9 -2 -2 -2 1 0 0 0\n"));
    expectRefusal({"compare", behind, behind, "--cameras", cameras, "--background", "0,0.5,1"},
                  "the first source is blank from every camera");
    expectRefusal({"compare", source, behind, "--cameras", cameras}, "the second source is blank");
    expectRefusal({"compare", source, folder.write("empty.ply", plyOf("")), "--cameras", cameras},
                  "empty.ply");

    const std::string lit = folder / "lit.png";
    const std::string clear = folder / "clear.png";
    succeed({"render", source, "--size", "32x32", "--out", lit});
    Image transparent = readPng(lit);
    for (std::size_t i = 3; i < transparent.rgba.size(); i += 4)
        transparent.rgba[i] = 0;
    writePng(transparent, clear);
    expectRefusal({"compare", clear, clear}, "the first picture is blank");
    expectRefusal({"compare", lit, clear}, "the second picture is blank");
    EXPECT_THAT(succeed({"compare", lit, lit}).out, HasSubstr("100.00 dB"));
}

TEST_F(DrawCommands, ASourceThatShowsNothingFailsWithItsOwnCause) {
    const std::string streamed = folder.write("far.scene.json", R"({"entities": [{"splat": "balls.ply",
        "streaming": {"streamingRadius": 0.1, "boundingBoxHalfExtent": [1, 1, 1]}}]})");
    for (const auto& [file, cause] :
         {std::pair(folder.write("faint.ply", plyOf("0 0 0 1 1 1 -20 -2 -2 -2 1 0 0 0\n")), "opaque enough"),
          {folder.write("unusable.ply", plyOf("0 0 0 1 1 1 9 -2 -2 -2 0 0 0 0\n")), "unusable.ply"},
          {streamed, "radius"}}) {
        const Outcome outcome =
            runProgram({"render", file, "--size", "32x32", "-q", "--out", folder / "a.png"});
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        EXPECT_EQ(outcome.err.find("radius") != std::string::npos, file == streamed) << outcome.err;
        EXPECT_FALSE(std::filesystem::exists(folder / "a.png"));
    }
    EXPECT_THAT(
        succeed({"render", streamed, "--size", "32x32", "--out", folder / "a.png", "--allow-loss"}).err,
        HasSubstr("nothing was drawn"));
}

TEST_F(DrawCommands, NeitherADifferencePictureNorAProfileChangesTheJson) {
    const json report = json::parse(succeed({"compare", source, source, "--size", "32x32", "--json",
                                             "--debug", "profile", "--diff", folder / "a.png"})
                                        .out);
    EXPECT_EQ(report.at("views").size(), 6);
    EXPECT_EQ(readPng(folder / "a.png").width, 32);
}

TEST_F(DrawCommands, AnOutputThatIsNoPictureAndNoFolderIsRefusedAndLeftoversAreNamed) {
    SKIP_UNLESS_POSIX("symbolic links");
    for (const std::string& out : {std::string(), folder / "a.EXR", cameras}) {
        const Outcome outcome = runProgram({"render", source, "--out", out});
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(".webp or .tif, or be a folder"));
    }
    folder.write("frames/00002.png", "earlier");
    std::filesystem::create_symlink(folder.write("stats.json", ""), folder / "link");
    EXPECT_THAT(succeed({"render", source, "--cameras", cameras, "--out", folder / "frames", "--stats",
                         folder / "link"})
                    .err,
                HasSubstr("00002.png and any after it"));
    EXPECT_EQ(json::parse(readFile(folder / "stats.json")).at("frames").size(), 2);
}

TEST_F(DrawCommands, AStillThatLacksSplatsSaysHowMuchMemoryItWouldTake) {
    std::string rows;
    for (int i = 0; i < 20'000; ++i)
        rows += "0 0 0 1 1 1 0 -9 -9 -9 1 0 0 0\n";
    const std::vector<std::string> arguments{"render",         folder.write("many.ply", plyOf(rows)),
                                             "--memory",       "1M",
                                             "--size",         "64x64",
                                             "--quality=full", "--cache",
                                             folder / "cache", "--out",
                                             folder / "a.png"};
    const auto with = [&](const std::string& flag) {
        std::vector<std::string> all = arguments;
        all.push_back(flag);
        return all;
    };
    const Outcome refused = runProgram(with("-q"));
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("would take"), HasSubstr("--allow-loss")));
    EXPECT_FALSE(std::filesystem::exists(folder / "a.png"));
    EXPECT_THAT(succeed(with("--allow-loss")).err, HasSubstr("found no room"));
    EXPECT_EQ(readPng(folder / "a.png").width, 64);
}

TEST_F(DrawCommands, ABudgetCutsCookedSplats) {
    const std::string ply = savePly(randomSplats({.count = 3000}), folder / "many.ply");
    succeed({"convert", ply, folder / "many.untoldgs"});
    const auto renderOf = [&](const std::string& file) {
        return succeed({"render", file, "--cameras", cameras, "--out", folder / "out", "--budget", "1k",
                        "--live", "--stats", folder / "stats.json", "--debug", "density-quotas, profile"});
    };
    EXPECT_THAT(renderOf(folder / "many.untoldgs").out, HasSubstr("budget=1000 requested=3000"));
    const json frames = json::parse(readFile(folder / "stats.json"))["frames"];
    ASSERT_EQ(frames.size(), 2);
    EXPECT_THAT(frames[0]["drawn"].get<int>(), testing::AllOf(testing::Gt(300), testing::Le(1000)));
    EXPECT_EQ(frames[1]["drawn"], 0) << "it looks away";
}

TEST_F(DrawCommands, ABudgetHasLevelsBuiltForFlatSourcesThatPassIt) {
    const std::string ply = savePly(randomSplats({.count = 3000}), folder / "many.ply");
    const auto drawnOf = [&](std::vector<std::string> words) {
        words.insert(words.begin(), {"render", "--cameras", cameras, "--out", folder / "out", "--stats",
                                     folder / "stats.json", "--cache", folder / "cache", ply});
        succeed(words);
        return json::parse(readFile(folder / "stats.json"))["frames"][0]["drawn"].get<int>();
    };
    EXPECT_GT(drawnOf({"--budget", "4k"}), 2000);
    EXPECT_FALSE(std::filesystem::exists(folder / "cache"));
    EXPECT_THAT(drawnOf({"--budget", "1k"}), testing::AllOf(testing::Gt(500), testing::Le(1000)));
    EXPECT_THAT(drawnOf({ply, "--budget", "4k"}), testing::AllOf(testing::Gt(1000), testing::Le(4000)));
    EXPECT_EQ(filesIn(folder / "cache").size(), 1);
}

TEST_F(DrawCommands, AStereoPairIsSetSideBySide) {
    succeed({"render", source, "--cameras", cameras, "--out", folder / "out", "--stereo", "1.2"});
    const Image pair = readPng(folder / "out/00000.png");
    ASSERT_EQ(pair.width, 130);
    // The red ball lies ten pixels inward of each eye's middle.
    EXPECT_GT(pixel(pair, 42, 24)[0], 250);
    EXPECT_GT(pixel(pair, 65 + 22, 24)[0], 250);
    EXPECT_LT(pixel(pair, 32, 24)[0], 30);
}

TEST_F(DrawCommands, WrongUsageIsStatusTwoAndNamesTheFlag) {
    for (const auto& [flag, value] : {std::pair{"--size", "0x10"},
                                      {"--size", "wide"},
                                      {"--up", "w"},
                                      {"--quality", "best"},
                                      {"--background", "255,0,0"},
                                      {"--near", "-1"},
                                      {"--orbit", "1.5"}}) {
        const Outcome outcome = runProgram({"render", source, "--out", folder / "a.png", flag, value});
        EXPECT_EQ(outcome.status, 2) << flag;
        EXPECT_THAT(outcome.err, HasSubstr(flag));
    }
    EXPECT_THAT(runProgram({"render", source, "--out", folder / "a.png", "--cameras", cameras}).err,
                HasSubstr("folder"));
}

TEST_F(DrawCommands, WithoutADriverOnlyDrawingFailsAndSaysWhatToInstall) {
    SKIP_UNLESS_POSIX("the choice of a driver");
    const std::vector<std::string> noDriver{"VK_ICD_FILENAMES=" + folder / "none.json",
                                            "VK_DRIVER_FILES=" + folder / "none.json"};
    const Outcome outcome = runProgram({"render", source, "--out", folder / "a.png"}, noDriver);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("mesa-vulkan-drivers"));
    EXPECT_EQ(runProgram({"info", source}, noDriver).status, 0);
    EXPECT_EQ(runProgram({"convert", source, folder / "b.ply"}, noDriver).status, 0);
}

TEST_F(DrawCommands, DemoNeedsNoInputAndMoves) {
    succeed(
        {"demo", "--out", folder / "demo", "--fps", "0.25", "--size", "160x90", "--background", "0,0,0,0"});
    const Image image = readPng(folder / "demo/00000.png");
    EXPECT_NE(image, readPng(folder / "demo/00001.png"));
    EXPECT_EQ(pixel(image, 0, 0)[3], 0);
    EXPECT_EQ(pixel(image, 80, 60)[3], 255);
}

TEST_F(DrawCommands, EveryCaptureRenders) {
    SKIP_WITHOUT_SHARED_DATA();
    int rendered = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(sharedData("captures"))) {
        const std::filesystem::path& path = entry.path();
        const std::vector<std::string> endings{".ply", ".spz", ".sog", ".splat", ".ksplat", ".glb"};
        const bool isAsset = std::ranges::count(endings, path.extension().string()) > 0 ||
                             path.string().ends_with("meta.json");
        // The tiles of a tileset are all of one kind.
        if (!isAsset ||
            (path.string().find("3dtiles") != std::string::npos && !path.string().ends_with("0/0/0_0.glb")))
            continue;
        succeed({"render", path.string(), "--out", folder / "a.png", "--size", "96x96", "--background",
                 "0,0,0,0"});
        const Image image = readPng(folder / "a.png");
        int covered = 0;
        for (std::size_t i = 3; i < image.rgba.size(); i += 4)
            covered += image.rgba[i] > 128;
        EXPECT_GT(covered, 96 * 96 / 30) << path;
        EXPECT_LT(covered, 96 * 96 * 9 / 10) << path;
        ++rendered;
    }
    EXPECT_GT(rendered, 30);
}

} // namespace
} // namespace stipple::test
