// What the program prints of names and of text from files.

#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"

#include <stipple/image.hpp>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace stipple::test {
namespace {

using testing::HasSubstr;

TEST(Console, NoNameOrTextFromAFileReachesTheTerminalRaw) {
    SKIP_UNLESS_POSIX("control characters in a file's name");
    const TempFolder folder;
    const std::string raw = "\x1B[2J\xC2\x9B\r\n";
    const std::string spelt = R"(\u001b[2J\u009b\u000d\u000a)";
    const std::string ply = savePly(randomSplats({.count = 9}), folder / "a.ply");
    const std::string scene = folder.write("a.scene.json", R"({"entities": [{"splat": ")" + spelt + "\"}]}");
    const std::string png = folder / (raw + ".png");
    writePng({2, 1, {255, 0, 0, 255, 0, 0, 255, 255}}, png);

    for (const std::vector<std::string>& arguments :
         std::vector<std::vector<std::string>>{{"info", raw},
                                               {"info", scene},
                                               {"info", ply, raw},
                                               {"convert", ply, folder / (raw + ".ply")},
                                               {"compare", png, png}}) {
        const Outcome outcome = runProgram(arguments);
        EXPECT_THAT(outcome.out + outcome.err,
                    testing::AllOf(HasSubstr(spelt), testing::Not(HasSubstr("\x1B"))));
    }

    const std::string text = runProgram({"compare", png, png, "--json"}).out;
    EXPECT_THAT(text, HasSubstr(R"(\u009b)"));
    EXPECT_EQ(nlohmann::json::parse(text)["views"][0]["name"], png);
}

} // namespace
} // namespace stipple::test
