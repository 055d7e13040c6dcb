// Sources that are URLs.

#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/servers.hpp"
#include "support/system.hpp"

#include <stipple/camera.hpp>
#include <stipple/image.hpp>

#include <gmock/gmock.h>

#include <fstream>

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

TEST_F(Remote, AHeaderIsNeverSentToTwoServersUnasked) {
    const FaultyServer first(site.path());
    const FaultyServer second(site.path());
    const auto convertWith = [&](std::vector<std::string> flags) {
        flags.insert(flags.begin(),
                     {"convert", first.url("a.ply"), second.url("a.ply"), scratch / "out.ply"});
        return runProgram(flags);
    };
    const std::string forFirst = "--header-for=" + first.url("");
    const std::string forSecond = "--header-for=" + second.url("");
    EXPECT_THAT(convertWith({"--header=X-Key: 1"}).err, HasSubstr("with --header-for"));
    EXPECT_THAT(convertWith({forFirst, "--header=X-Key: 1", forSecond}).err,
                HasSubstr("unclear which server"));
    EXPECT_TRUE(first.requests().empty() && second.requests().empty());

    EXPECT_EQ(convertWith({forFirst, "--header=X-First: 1", forSecond, "--header=X-Second: 2"}).status, 0);
    EXPECT_EQ(convertWith({"--header=X-First: 1", forFirst, "--header=X-Second: 2", forSecond}).status, 0);
    for (const FaultyServer::Request& request : first.requests())
        EXPECT_TRUE(request.headers.contains("X-First") && !request.headers.contains("X-Second"));
    for (const FaultyServer::Request& request : second.requests())
        EXPECT_TRUE(request.headers.contains("X-Second") && !request.headers.contains("X-First"));
}

TEST_F(Remote, NoMessageShowsASecret) {
    const FaultyServer server(site.path());
    const std::string host = server.url("").substr(std::strlen("http://"));
    const auto secretUrl = [&](const std::string& name) {
        return "http://bob:SECRET@" + host + name + "?sig=SECRET";
    };
    const std::string url = secretUrl("a.ply");
    for (const std::vector<std::string>& arguments : std::vector<std::vector<std::string>>{
             {"info", url, "--level=3"},
             {"info", ply, url},
             {"info", ply, "--level", url},
             {"info", "http://bob:SE/SECRET@" + host + "a.ply"},
             {"info", url, "--headers", "X-Key: SECRET"},
             {"info", url, "--headers=X-Key: SECRET"},
             {"convert", url, scratch / "out.ply", "--header", "X-Key:", "SECRET"},
             {"convert", url, url + "&as=b.ply"},
             {"export", "--input", url, "--output", scratch / "a.untoldgs", "--splat-sh-degree=3"},
             {"render", ply, "--cameras", secretUrl("absent.json"), "--out", scratch / "a.png"},
             {"compare", secretUrl("absent.png"), secretUrl("absent.png")}}) {
        const Outcome outcome = runProgram(arguments);
        EXPECT_NE(outcome.err, "") << testing::PrintToString(arguments);
        EXPECT_THAT(outcome.out + outcome.err, testing::Not(HasSubstr("SECRET")));
    }
}

TEST_F(Remote, CamerasAndPicturesComeFromUrlsAndPipesToo) {
    SKIP_UNLESS_POSIX("a named pipe");
    const FaultyServer server(site.path());
    writeCameras({{.width = 8, .height = 8, .fx = 8, .fy = 8, .name = "front"}}, site / "cameras.json");
    EXPECT_EQ(readCameras(server.url("cameras.json")).at(0).name, "front");
    writePng({2, 1, {255, 0, 0, 255, 0, 0, 255, 255}}, site / "a.png");
    const Outcome outcome = runProgram(
        {"compare", site / "a.png", server.url("a.png?sig=SECRET"), "--json", "--header=X-Key: 1"});
    EXPECT_THAT(outcome.out, HasSubstr(server.url("a.png\""))) << outcome.err;
    EXPECT_EQ(server.requests().back().headers.at("X-Key"), "1");

    const std::string pipe = scratch / "pipe";
    test::makePipe(pipe);
    Program piped({"compare", pipe, site / "a.png"});
    std::ofstream(pipe) << readFile(site / "a.png");
    EXPECT_THAT(piped.wait().out, HasSubstr("PSNR 100.00"));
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
