// What the command line draws of a converted capture.

#include "support/files.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <stipple/camera.hpp>
#include <stipple/image.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::HasSubstr;

struct Converting : testing::Test {
    /// The picture from 4 units in front of the splats' origin.
    Image drawn(const std::string& source, std::vector<std::string> flags = {}) const {
        const auto [x, y, z] = splats.origin;
        writeCameras({{.width = 96, .height = 96, .fx = 130, .fy = 130, .position = {x, y, z - 4}}},
                     folder / "cameras.json");
        flags.insert(flags.end(), {source, "--cameras", folder / "cameras.json", "--out", folder / "a.png"});
        flags.insert(flags.begin(), "render");
        const Outcome outcome = runProgram(flags);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return readPng(folder / "a.png");
    }

    TempFolder folder;
    Splats splats = randomSplats({.count = 1500});
};

TEST_F(Converting, ASurveyAndItsSkyAreDrawnInTheirPlaceFromAStreamedSog) {
    Splats sky = randomSplats({.count = 50, .seed = 2, .minLogScale = -1, .maxLogScale = 0});
    splats.origin = {500123, 5400456, 0};
    sky.origin = {500123, 5400456, 9};
    const std::string scene = savePly(splats, folder / "scene.ply");
    const std::string backdrop = savePly(sky, folder / "sky.ply");
    const std::string streamed = folder / "web/lod-meta.json";
    ASSERT_EQ(runProgram({"convert", scene, streamed, "--environment", backdrop}).status, 0);
    EXPECT_THAT(runProgram({"info", streamed, "--json"}).out, HasSubstr(R"("environmentSplats": 50)"));
    EXPECT_GT(compareImages(drawn(streamed), drawn(scene, {backdrop})).psnr, 40);
    EXPECT_GT(compareImages(drawn(streamed, {"--no-environment"}), drawn(scene)).psnr, 40);
}

TEST_F(Converting, ALossFailsWithItsCauseUnlessItIsAllowed) {
    splats.origin = {500123, 5400456, 0};
    const std::string source = savePly(splats, folder / "scene.ply");
    for (std::vector<std::string> command :
         {std::vector<std::string>{"convert", source, folder / "a.spz"},
          {"export", "--input", source, "--output", folder / "a.untoldgs"}}) {
        const std::string output = command.back();
        const Outcome refused = runProgram(command);
        EXPECT_EQ(refused.status, 1);
        EXPECT_THAT(refused.err,
                    testing::AllOf(HasSubstr("--translate=-500123,-5400456,0"), HasSubstr("--allow-loss")));
        EXPECT_FALSE(std::filesystem::exists(output));

        command.emplace_back("--allow-loss");
        EXPECT_THAT(runProgram(command).err, HasSubstr("warning: this format stores no origin"));
        EXPECT_TRUE(std::filesystem::exists(output));
        command.back() = "--translate=-500123,-5400456,0";
        EXPECT_THAT(runProgram(command).err, testing::Not(HasSubstr("origin")));
    }
}

TEST_F(Converting, AFileIsDrawnWithTheFilterThatItWasTrainedWith) {
    const std::string plain = savePly(splats, folder / "plain.ply");
    const std::string mip =
        folder.write("mip.ply", "ply\ncomment SplatRenderMode: mip\n" + readFile(plain).substr(4));
    EXPECT_EQ(drawn(mip), drawn(plain, {"--antialiased", "on", "--filter-variance", "0.1"}));
    EXPECT_NE(drawn(mip), drawn(plain, {"--antialiased", "on"}));
    EXPECT_EQ(drawn(mip, {"--antialiased", "off"}), drawn(plain));
}

} // namespace
} // namespace stipple::test
