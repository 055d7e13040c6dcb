// Sources that are URLs.

#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/servers.hpp"

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::HasSubstr;

class Remote : public testing::Test {
protected:
    /// The PLY that a source converts to.
    std::string splatsOf(std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin(), "convert");
        arguments.push_back(scratch / "out.ply");
        const Outcome outcome = runProgram(arguments);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return readFile(scratch / "out.ply");
    }

    TempFolder site;
    TempFolder scratch;
    const std::string ply = savePly(randomSplats({.count = 9000, .shDegree = 1}), site / "a.ply");
};

TEST_F(Remote, EveryFormatReadsAsItDoesFromDisk) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(site.path(), "gzip on; gzip_types application/json;");
    for (const char* name : {"b.ply", "a.compressed.ply", "a.spz", "a.sog", "sog/meta.json",
                             "lod/lod-meta.json", "a.untoldgs", "a.splat", "a.glb"}) {
        ASSERT_EQ(runProgram({"convert", ply, site / name}).status, 0);
        EXPECT_TRUE(splatsOf({nginx.url(name)}) == splatsOf({site / name})) << name;
    }
    site.write("deep/two.scene.json",
               R"({"entities": [{"splat": "../lod"}, {"splat": "../a.spz", "scale": [2, 2, 2]}]})");
    EXPECT_TRUE(splatsOf({nginx.secureUrl("deep/two.scene.json"), "--ca-file", nginx.caFile()}) ==
                splatsOf({site / "deep/two.scene.json"}));
}

TEST_F(Remote, HeadersGoToTheServersThatAreNamed) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(site.path(), R"(if ($http_x_key != "open, sesame") { return 403; })");
    const Outcome refused = runProgram({"info", nginx.url("a.ply")});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr(nginx.url("a.ply: the server answered 403")));
    EXPECT_TRUE(splatsOf({"--header", "X-Key: open, sesame", nginx.url("a.ply"), "--header", "X-Other: 1"}) ==
                splatsOf({ply}));

    const std::string scene =
        scratch.write("a.scene.json", R"({"entities": [{"splat": ")" + nginx.url("a.ply") + "\"}]}");
    EXPECT_EQ(runProgram({"info", scene, "--header", "X-Key: open, sesame"}).status, 2);
    EXPECT_EQ(
        runProgram({"info", scene, "--header", "X-Key: open, sesame", "--header-for", nginx.url("")}).status,
        0);
}

TEST_F(Remote, RenderStreamsWithinTheFlagsAndNamesWhatCannotBeRead) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(site.path());
    ASSERT_EQ(runProgram({"convert", ply, site / "a.untoldgs"}).status, 0);
    ASSERT_EQ(runProgram({"convert", ply, site / "lod/lod-meta.json", "--lod-levels=2", "--effort=0"}).status,
              0);
    const auto render = [&](const std::string& source, std::vector<std::string> flags) {
        flags.insert(flags.begin(),
                     {"render", source, "--size=64x64", "--quality=full", "--stats", scratch / "stats.json"});
        return runProgram(flags);
    };
    for (const char* name : {"a.untoldgs", "lod"}) {
        ASSERT_EQ(render(site / name, {"--out", scratch / "local.png"}).status, 0);
        const Outcome outcome = render(nginx.url(name), {"--out", scratch / "remote.png", "--debug=page-all",
                                                         "--memory=16M", "--host-memory=1M"});
        ASSERT_EQ(outcome.status, 0) << outcome.err;
        EXPECT_TRUE(readFile(scratch / "remote.png") == readFile(scratch / "local.png")) << name;
        EXPECT_THAT(readFile(scratch / "stats.json"), HasSubstr(R"("shortParts": 0)"));
    }

    std::filesystem::remove(site / "lod/0_0/scales.webp");
    const Outcome outcome = render(nginx.url("lod"), {"--out", scratch / "none.png"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(nginx.url("lod/0_0/scales.webp: the server answered 404")));
    EXPECT_FALSE(std::filesystem::exists(scratch / "none.png"));
}

TEST_F(Remote, ASceneFileOnAServerCannotReachThisMachinesFiles) {
    const FaultyServer server(site.path());
    site.write("local.scene.json", R"({"entities": [{"splat": ")" + ply + "\"}]}");
    site.write("cycle.scene.json", R"({"entities": [{"splat": "./cycle.scene.json"}]})");
    EXPECT_THAT(runProgram({"info", server.url("local.scene.json")}).err,
                HasSubstr("only relative paths and URLs"));
    EXPECT_THAT(runProgram({"info", server.url("cycle.scene.json")}).err, HasSubstr("includes itself"));
}

} // namespace
} // namespace stipple::test
