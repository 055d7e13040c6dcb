#include "io/replacement.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"

#include <stipple/image.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::HasSubstr;

struct ProtectedFiles : testing::Test {
    std::string scan(const std::string& name) {
        return savePly(randomSplats({.count = 20, .seed = ++seed}), folder / name);
    }

    void expectRefusal(std::string_view reason, const std::vector<std::string>& arguments) const {
        const auto before = filesIn(folder.path());
        const Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr(reason));
        EXPECT_TRUE(filesIn(folder.path()) == before) << reason;
    }

    /// The command is refused as it is, and replaces `file` with --overwrite.
    void expectProtected(const std::string& file, std::string_view reason,
                         std::vector<std::string> arguments) const {
        const std::string before = readFile(file);
        expectRefusal(reason, arguments);
        arguments.emplace_back("--overwrite");
        const Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_NE(readFile(file), before);
    }

    TempFolder folder;
    std::uint32_t seed = 0;
    std::string first = scan("scan1.ply");
    std::string second = scan("scan2.ply");
};

TEST_F(ProtectedFiles, ConvertAndExportReplaceThemOnlyWithOverwrite) {
    const std::string third = scan("scan3.ply"), cooked = scan("scan.untoldgs");
    expectProtected(third, "forgotten", {"convert", first, second, third});
    std::filesystem::permissions(cooked, std::filesystem::perms::owner_read);
    expectProtected(cooked, "write-protected", {"export", "--input", first, "--output", cooked});
}

TEST_F(ProtectedFiles, SoDoTheCommandsThatDraw) {
    const std::string picture = folder / "a.png", other = folder / "b.png";
    expectProtected(first, "holds splats",
                    {"render", "--stats", first, second, "--out", picture, "--size=16x16"});
    expectRefusal("are read", {"render", second, "--stats", second, "--out", other});
    scan("frames/00001.png");
    expectRefusal("holds splats", {"render", second, "--orbit=2", "--out", folder / "frames"});
    expectRefusal("holds splats", {"compare", second, second, "--diff", folder / "frames"});
    std::filesystem::copy(picture, other);
    expectProtected(other, "are read", {"compare", picture, other, "--diff", other});
}

TEST_F(ProtectedFiles, NoCommandReadsASetThatIsHalfReplaced) {
    const std::string tiers = folder.write(
        "a.scene.json", R"({"entities": [{"splat": "t_lod0.untoldgs", "maxDistances": [1, null]}]})");
    for (const auto& [source, index] :
         std::map<std::string, std::string>{{folder / "sog", "sog/meta.json"},
                                            {folder / "web", "web/lod-meta.json"},
                                            {tiers, "t_lod0.untoldgs"}}) {
        folder.write(index, kUnfinishedNote);
        expectRefusal("convert again", {"info", source});
        expectRefusal("convert again", {"convert", source, folder / "out.ply"});
        expectRefusal("convert again", {"render", source, "--out", folder / "out.png"});
    }
}

TEST_F(ProtectedFiles, StatsMayGoToADevice) {
    EXPECT_EQ(runProgram({"render", first, "--size=16x16", "--out", folder / "a.png", "--stats",
                          kIsPosix ? "/dev/null" : "NUL"})
                  .status,
              0);
    EXPECT_EQ(readPng(folder / "a.png").width, 16);
}

} // namespace
} // namespace stipple::test
