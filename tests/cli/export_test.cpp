#include "formats/untoldgs/file.hpp"
#include "io/opener.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <thread>

namespace stipple {
namespace {

using Arguments = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

struct Export : testing::Test {
    void SetUp() override { save(test::randomSplats({.count = 2000, .shDegree = 1})); }

    void save(Splats splats) const { test::savePly(std::move(splats), source); }

    Arguments with(const Arguments& flags) const {
        Arguments all{"export", "--input", source, "--output", output};
        all.insert(all.end(), flags.begin(), flags.end());
        return all;
    }

    static untoldgs::Header headerOf(const std::string& path) {
        return untoldgs::readIndex(*openFile(path)).header;
    }

    test::TempFolder sourceFolder;
    test::TempFolder folder;
    std::string source = sourceFolder / "in.ply";
    std::string output = folder / "a.untoldgs";
};

TEST_F(Export, FlagsReachTheHeadersAndTheReport) {
    const test::Outcome outcome = test::runProgram(
        with({"--lod-levels", "2", "--splat-chunk-splats", "256", "--splat-sh-degree", "0",
              "--splat-min-opacity", "0.5", "--splat-max-count", "600", "--splat-coarse-levels", "1",
              "--splat-coarse-ratio-log2", "2,5", "--splat-environment", "--splat-antialiased",
              "--splat-exposure-ev=-1.5", "--splat-white-balance", "1,0.5,2"}));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const untoldgs::Header header = headerOf(folder / "a_lod1.untoldgs");
    EXPECT_EQ(header.flags, untoldgs::kAntialiased | untoldgs::kEnvironment | untoldgs::kHasCoarseLevels);
    EXPECT_EQ(header.splatCount, 300U);
    EXPECT_EQ(header.log2ChunkSplats, 8);
    EXPECT_THAT(header.coarse.ratioLog2, ElementsAre(2, 0));
    EXPECT_EQ(header.captureExposureEv, -1.5);
    EXPECT_THAT(header.captureWhiteBalance, ElementsAre(1, 0.5, 2));
    for (const char* text : {"kept 600 of 2,000", "dropped for opacity 9", "a_lod1.untoldgs: 300 splats",
                             "meanSquaredSplatExtent", "coarse levels of 75", "boundingBoxHalfExtent"})
        EXPECT_THAT(outcome.out, HasSubstr(text));
}

TEST_F(Export, StandsUpThenScalesTurnsMovesAndCrops) {
    save({.items = {{.position = {1, 2, 3}}, {.position = {5, 5, 5}}}});
    const auto placed = [&](const Arguments& flags) {
        Arguments all = with({"--splat-scale", "2", "--splat-yaw-degrees", "90", "--splat-translate=-10,0,0",
                              "--splat-crop=-15,-5,-1,-15,5,1", "--splat-crop-margin", "1.5"});
        all.insert(all.end(), flags.begin(), flags.end());
        EXPECT_EQ(test::runProgram(all).status, 0);
        const Splats splats = readSplats(output);
        EXPECT_EQ(splats.size(), 1U);
        return splats.items[0].position;
    };
    const auto near = [](float x, float y, float z) {
        return testing::Pointwise(testing::FloatNear(1e-5F), {x, y, z});
    };
    EXPECT_THAT(placed({"--splat-up-axis", "z"}), near(-14, 6, -2));
    EXPECT_THAT(placed({"--splat-up-axis=-y"}), near(-16, -4, -2));
    EXPECT_THAT(placed({"--splat-up-axis", "z", "--splat-flip-yz"}), near(-16, -4, -2));
}

TEST_F(Export, WrongFlagsAreUsageErrors) {
    for (const char* flag :
         {"--lod-levels=0", "--lod-fractions=0.5,1", "--splat-chunk-splats=1000", "--splat-sh-degree=4",
          "--splat-max-count=-1", "--splat-crop=1,2,3", "--splat-up-axis=x", "--splat-scale=0",
          "--splat-yaw-degrees=nan", "--splat-coarse-levels=3", "--splat-coarse-ratio-log2=6,3",
          "--splat-translate=1e39,0,0"})
        EXPECT_EQ(test::runProgram(with({flag})).status, 2) << flag;
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Export, CtrlCOrAKillInMidCookLeavesTheEarlierTiers) {
    ASSERT_EQ(test::runProgram(with({"--lod-levels", "4"})).status, 0);
    const auto before = test::filesIn(folder.path());

    // Two million splats, which take one thread many seconds.
    std::string entities;
    for (int i = 0; i < 1000; ++i)
        entities +=
            fmt::format(R"({}{{"splat": "in.ply", "translation": [{}, 0, 0]}})", i > 0 ? "," : "", 2 * i);
    source = sourceFolder.write("row.scene.json", R"({"entities": [)" + entities + "]}");
    for (const auto& [signal, status] : test::kStops) {
        test::Program program(with({"--lod-levels", "3", "--memory", "1M", "--threads", "1"}));
        program.waitUntilWritingIn(folder.path());
        std::this_thread::sleep_for(std::chrono::milliseconds(500));
        program.signal(signal);
        EXPECT_EQ(program.wait().status, status);
        EXPECT_TRUE(test::filesIn(folder.path()) == before) << "after signal " << signal;
    }
}

} // namespace
} // namespace stipple
