// What goes to a client: stills, films and sites. tests/clients has other programs open them.

#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"

#include <stipple/image.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class Delivering : public testing::Test {
protected:
    Outcome render(std::vector<std::string> flags, const std::vector<std::string>& environment = {}) const {
        flags.insert(flags.begin(), {"render", source, "--size=48x32", "--up=-y"});
        return runProgram(flags, environment);
    }

    const TempFolder folder;
    const std::string source =
        savePly(randomSplats({.count = 40, .minLogScale = -1.5F, .maxLogScale = -1}), folder / "a.ply");
};

TEST_F(Delivering, StillsComeInEachFormatAndNeverReplaceAPhotograph) {
    ASSERT_EQ(render({"--eye=0,0,-6", "--target=0,0,0", "-o", folder / "a.png"}).status, 0);
    ASSERT_EQ(render({"--eye=0,0,-6", "--target=0,0,0", "--orbit=2", "-o", folder / "turn/%02d.JPG",
                      "--depth", folder / "depth"})
                  .status,
              0);
    EXPECT_TRUE(fs::exists(folder / "turn/01.JPG") && fs::exists(folder / "depth/00001.tif"));
    ASSERT_EQ(render({"-o", folder / "one/%03d.png"}).status, 0);
    EXPECT_TRUE(fs::exists(folder / "one/000.png"));
    EXPECT_GT(compareImages(readPng(folder / "a.png"), readImage(folder / "turn/00.JPG")).psnr, 38);
    for (int again = 0; again < 1 + keepsLabels(); ++again)
        writeImage(readPng(folder / "a.png"), folder / "a.webp");
    EXPECT_GT(compareImages(readPng(folder / "a.png"), readImage(folder / "a.webp")).psnr, 33);

    const std::string photograph = readFile(folder / "turn/00.JPG");
    EXPECT_THAT(render({"-o", folder.write("photo.jpg", photograph)}).err, HasSubstr("may be a photograph"));
    EXPECT_EQ(readFile(folder / "photo.jpg"), photograph);
    EXPECT_EQ(render({"-o", folder / "b.tif", "--depth", folder / "b.tif"}).status, 2);
    EXPECT_EQ(render({"-o", folder / "b.png", "--depth", folder / "c.png"}).status, 2);
}

TEST_F(Delivering, AMissingOrFailingEncoderIsNamedAndLeavesNoFile) {
    SKIP_UNLESS_POSIX("a shell");
    const TempFolder programs;
    const auto before = filesIn(folder.path());
    const auto failure = [&](const std::string& script) {
        if (!script.empty())
            fs::permissions(programs.write("ffmpeg", "#!/bin/sh\n" + script), fs::perms::owner_all);
        const Outcome outcome =
            render({"--orbit=3", "-o", folder / "a.mp4"}, {"PATH=" + programs.path().string()});
        EXPECT_EQ(outcome.status, 1);
        EXPECT_EQ(filesIn(folder.path()), before);
        return outcome.err;
    };
    EXPECT_THAT(failure(""), HasSubstr("ffmpeg cannot be started: it is not on the PATH"));
    EXPECT_THAT(failure("echo no such encoder >&2; exit 3"),
                HasSubstr("ffmpeg ended with status 3: no such encoder"));
    EXPECT_THAT(
        failure(
            R"(/bin/cat >/dev/null; for last; do :; done; [ $# = 1 ] || echo half >"${last#file:}"; exit 1)"),
        HasSubstr("status 1"));
    EXPECT_THAT(failure("/bin/cat >/dev/null"), HasSubstr("before it had made the film"));
}

TEST_F(Delivering, AnEditBetweenSourcesIsRefusedAndOneAfterThemIsExplained) {
    const std::string out = folder / "out.ply";
    const Outcome between = runProgram({"convert", source, "--translate=1,0,0", source, out});
    EXPECT_EQ(between.status, 2);
    EXPECT_THAT(between.err, HasSubstr("--translate applies to all sources"));
    EXPECT_FALSE(fs::exists(out));
    EXPECT_THAT(runProgram({"convert", source, source, "--scale=2", out}).err,
                HasSubstr("--scale applies to all sources"));
    fs::remove(out);
    const Outcome last = runProgram({"convert", "--where=x>0", source, "--effort=1", source, out,
                                     "--where=x<0.5", "--cut-sphere=0,0,0,0.1", "--cut-sphere=9,9,9,1"});
    EXPECT_EQ(last.status, 0);
    EXPECT_EQ(last.err, "");
    const Splats kept = readSplats(out);
    EXPECT_TRUE(std::ranges::all_of(
        kept.items, [](const Splat& splat) { return splat.position[0] > 0 && splat.position[0] < 0.5; }));
}

TEST_F(Delivering, ASiteKeepsTextAsTextAndReplacesOnlyItsLike) {
    Splats splats = readSplats(source);
    splats.comments = {"by </p><script>alert(1)</script>"};
    savePly(splats, source);
    const std::vector<std::string> command{"publish", source, folder / "my site",
                                           "--title=<b>\"{{credits}}\" & co", "--up=-y"};
    const Outcome first = runProgram(command);
    if (first.err.find("made without the page's viewer") != std::string::npos)
        GTEST_SKIP() << "needs a build that had npm";
    ASSERT_EQ(first.status, 0) << first.err;
    EXPECT_THAT(first.out, HasSubstr("--directory='" + folder / "my site" + "'"));
    const std::string page = readFile(folder / "my site/index.html");
    EXPECT_THAT(page, HasSubstr("<title>&#60;b&#62;&#34;{{credits}}&#34; &#38; co</title>"));
    EXPECT_THAT(page, HasSubstr("by &#60;/p&#62;&#60;script&#62;"));
    EXPECT_THAT(page, Not(HasSubstr("<script>alert")));
    EXPECT_EQ(readImage(folder / "my site/poster.jpg").width, 1280);
    EXPECT_EQ(runProgram(command).status, 0);
    runProgram({"publish", savePly(splats, folder / "St. Mary 2024.05.ply"), folder / "my site", "--up=-y"});
    EXPECT_THAT(readFile(folder / "my site/index.html"), HasSubstr("<title>St. Mary 2024.05</title>"));

    folder.write("my site/index.html", "<p>My own page");
    const auto before = filesIn(folder.path());
    EXPECT_THAT(runProgram(command).err, HasSubstr("is no part of a site that Stipple published"));
    EXPECT_THAT(runProgram({"publish", source, source}).err, HasSubstr("needs a folder"));
    EXPECT_EQ(filesIn(folder.path()), before);
}

} // namespace
} // namespace stipple::test
