#include "formats/json.hpp"
#include "support/program.hpp"

#include <stipple/read.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

namespace stipple {
namespace {

using test::Outcome;
using test::runProgram;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;

struct FileCommands : testing::Test {
    static std::string twoSplats() {
        std::string text = "ply\nformat ascii 1.0\nelement vertex 2\n";
        for (const char* name : {"x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0", "scale_1",
                                 "scale_2", "rot_0", "rot_1", "rot_2", "rot_3", "label"})
            text += fmt::format("property float {}\n", name);
        return text + "end_header\n1 2 3 0 0 0 2 0 0 0 1 0 0 0 7\n-4 0 0.5 0 0 0 -2 0 0 0 1 0 0 0 7\n";
    }

    test::TempFolder folder;
    std::string source = folder.write("two splats {é}.ply", twoSplats());
    std::string output = folder.write("out/a.ply", "earlier");
};

TEST_F(FileCommands, InfoPrintsTheKeysThatScriptsRelyOnWithoutAVulkanDriver) {
    const Outcome outcome =
        runProgram({"info", source, "--json", "--verify"}, {"VK_ICD_FILENAMES=" + folder / "none"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    const Json json = Json::parse(*memorySource("stdout", Bytes(outcome.out.begin(), outcome.out.end())));
    EXPECT_EQ(json["format"].text(), "ply");
    EXPECT_EQ(json["splats"].count(), 2);
    EXPECT_EQ(json["shDegree"].count(), 0);
    EXPECT_THAT(json["levels"].numbers<1>(), ElementsAre(2));
    EXPECT_THAT(json["bounds"]["min"].numbers<3>(), ElementsAre(-4, 0, 0.5));
    EXPECT_THAT(json["bounds"]["max"].numbers<3>(), ElementsAre(1, 2, 3));
}

TEST_F(FileCommands, ConvertScalesThenRotatesThenTranslates) {
    const Outcome outcome =
        runProgram({"convert", source, "--translate", "-.5,+1, 0", "--rotate=90,0,90", output, "--scale",
                    "2,1,-1", "--min-opacity", "0.5", "--memory", "1.5G", "--threads", "1"});
    EXPECT_EQ(outcome.out, output + ": 1 splats from 2\n");
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(readSplats(output, {.columns = true}).columns.back().name, "label");
    EXPECT_THAT(readSplats(output).items.at(0).position,
                ElementsAre(FloatNear(-3.5, 1e-6F), FloatNear(3, 1e-6F), FloatNear(2, 1e-6F)));
}

TEST_F(FileCommands, QuietWorksBeforeAndAfterTheCommand) {
    for (const Outcome& outcome : {runProgram({"--quiet", "convert", source, output}),
                                   runProgram({"convert", source, output, "--quiet"})})
        EXPECT_EQ(std::tuple(outcome.status, outcome.out, outcome.err), std::tuple(0, "", ""));
}

TEST_F(FileCommands, WrongUsageExitsWith2AndFailureWith1) {
    for (const auto& [status, text, arguments] :
         std::vector<std::tuple<int, std::string, std::vector<std::string>>>{
             {2, "no command", {}},
             {2, "frobnicate", {"frobnicate"}},
             {2, "stipple info --help", {"info"}},
             {2, "a source and an output", {"convert", source}},
             {2, "--memory: \"12Q\" is not a size", {"convert", source, output, "--memory", "12Q"}},
             {2, "--decimate: \"1.5\" is not a count", {"convert", source, output, "--decimate", "1.5"}},
             {2, "is not 1 or 3 numbers", {"convert", source, output, "--scale", "1,5"}},
             {2, "is not 3 numbers", {"convert", source, output, "--rotate", "1,nan,3"}},
             {2, "rub or rdf", {"info", source, "--spz-frame", "up"}},
             {2, "thread count", {"info", source, "--threads", "-1"}},
             {1, "absent.ply: cannot open", {"convert", folder / "absent.ply", output}},
             {1, "no lod-meta.json or meta.json", {"info", folder / "out"}},
         }) {
        const Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, status) << text;
        EXPECT_THAT(outcome.err, HasSubstr(text));
        EXPECT_EQ(outcome.out, "");
    }
    EXPECT_EQ(test::readFile(output), "earlier");
    EXPECT_EQ(runProgram({"convert", "--help"}).status, 0);
}

TEST_F(FileCommands, CtrlCAndAKillLeaveTheEarlierOutputAndNothingElse) {
    const auto repeat = [&](const std::string& name, const std::string& inner, std::size_t times) {
        const std::vector entities(times, fmt::format(R"({{"splat": "{}"}})", inner));
        return folder.write(name, fmt::format(R"({{"entities": [{}]}})", fmt::join(entities, ",")));
    };
    ASSERT_EQ(runProgram({"convert", repeat("some.scene.json", source, 20000), folder / "some.ply"}).status,
              0);
    const std::string endless = repeat("endless.scene.json", "some.ply", 20000);
    for (const auto& [signal, status] : test::kStops) {
        test::Program program({"convert", endless, output});
        program.waitUntilWritingIn(folder / "out");
        program.signal(signal);
        EXPECT_EQ(program.wait().status, status);
        EXPECT_EQ(test::readFile(output), "earlier");
        EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "out"), {}), 1);
    }
}

} // namespace
} // namespace stipple
