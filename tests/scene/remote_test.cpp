// Streaming over HTTP, from a real server and from one that misbehaves.

#include "scene/streaming_fixture.hpp"
#include "support/servers.hpp"

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using Fault = FaultyServer::Fault;

class RemoteStreaming : public testing::Test {
protected:
    RemoteStreaming() {
        fs::copy(fs::path(leafGlobeIndex()).parent_path(), site / "leaves", fs::copy_options::recursive);
        fs::copy(pagedGlobeFile(), site / "globe.untoldgs");
    }

    /// On the site, and on disk.
    const std::map<std::string, std::string> sources{{"globe.untoldgs", pagedGlobeFile()},
                                                     {"leaves/lod-meta.json", leafGlobeIndex()}};
    TempFolder site;
    Reports reports;
    const SceneOptions options{.pageAbove = 0, .onError = reports.handler()};
};

TEST_F(RemoteStreaming, NginxGivesTheResidentPicture) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(site.path(), "gzip on; gzip_types application/json;");
    for (const auto& [name, local] : sources) {
        for (const std::string& url : {nginx.url(name), nginx.secureUrl(name)}) {
            Scene scene(testDevice(), options);
            scene.addSource(url, {}, {.access = {.caFile = nginx.caFile()}});
            View view(scene, kAsTrained);
            view.settle(kGlobeCamera);
            EXPECT_GT(psnrOf(residentLayer(local, kAsTrained), view.layer()), 70) << url;
        }
    }
}

TEST_F(RemoteStreaming, NeighbouringChunksShareARequest) {
    const FaultyServer server(site.path());
    Scene scene(testDevice(), options);
    scene.addSource(server.url("globe.untoldgs"));
    const std::size_t toOpen = server.requests().size();
    View(scene, kFullQuality).settle(kGlobeCamera);
    EXPECT_LE(server.requests().size() - toOpen, 3);
}

TEST_F(RemoteStreaming, BytesAreCountedBeforeTheirReplyEnds) {
    FaultyServer server(site.path());
    Scene scene(testDevice(), options);
    scene.addSource(server.url("globe.untoldgs"));
    server.misbehave([](const FaultyServer::Request&) { return Fault{.breaksAfter = 10, .stalls = true}; });
    const std::uint64_t toOpen = scene.bytesRead();
    View view(scene, kFullQuality);
    EXPECT_TRUE(eventually([&] {
        view.draw(kGlobeCamera);
        return scene.bytesRead() > toOpen;
    }));
}

TEST_F(RemoteStreaming, AFaultyServerGivesTheSamePictureInTheEnd) {
    const std::vector<Fault> faults{{.status = 503},
                                    {.breaksAfter = 700},
                                    {},
                                    {.status = 429},
                                    {.ignoresRange = true},
                                    {},
                                    {.delayMs = 30},
                                    {}};
    for (const auto& [name, local] : sources) {
        FaultyServer server(site.path());
        Scene scene(testDevice(), options);
        scene.addSource(server.url(name + "?signature=a%2Fb"));
        server.misbehave([&, number = 0U](const FaultyServer::Request&) mutable {
            return number < 2 * faults.size() ? faults[number++ % faults.size()] : Fault{};
        });
        View view(scene, kAsTrained);
        view.settle(kGlobeCamera);
        EXPECT_GT(psnrOf(residentLayer(local, kAsTrained), view.layer()), 70) << name;
    }
    EXPECT_THAT(reports.messages(), testing::IsEmpty());
}

TEST_F(RemoteStreaming, AZoomWhileRepliesAreDelayedAndReorderedHasNoHoleAndNoDoubleDraw) {
    for (const auto& [name, local] : sources) {
        FaultyServer server(site.path());
        server.misbehave(
            [](const FaultyServer::Request& request) { return Fault{.delayMs = request.number * 37 % 50}; });
        Scene scene(testDevice(), options);
        scene.addSource(server.url(name));
        View view(scene, {.debug = {.noFades = true}, .keepLayer = true});
        streamUntilSettled(view, kFarCamera);
        const auto check = [&](const FrameStats& stats) {
            EXPECT_LE(stats.drawn, kLeafGlobeSplats);
            EXPECT_GT(view.layer()[4 * (64 * 160 + 80) + 3], 0.7) << name;
        };
        for (double distance = 20; distance > 3; distance *= 0.8)
            check(view.draw(cameraAt({0, 0, -distance}, 160, 128)));
        const std::vector<float> full = residentLayer(local);
        streamUntilSettled(view, kGlobeCamera, [&](const FrameStats& stats) {
            check(stats);
            EXPECT_LT(shareOfHoles(full, view.layer()), 0.1) << name;
        });
        EXPECT_GT(psnrOf(full, view.layer()), 30);
    }
}

TEST_F(RemoteStreaming, UnloadingCancelsRequestsAndLeavesNothing) {
    FaultyServer server(site.path());
    std::atomic<bool> stalls = false;
    server.misbehave([&](const FaultyServer::Request&) { return Fault{.delayMs = stalls ? 200 : 0}; });
    Scene scene(testDevice(), options);
    View view(scene, kFullQuality);
    for (int round = 0; round < 100; ++round) {
        stalls = false;
        const auto& [name, local] = round % 2 == 0 ? *sources.begin() : *sources.rbegin();
        const Entity entity = scene.addSource(server.url(name)).front();
        stalls = true;
        EXPECT_TRUE(eventually([&] { return view.draw(kGlobeCamera).streaming.pendingBytes > 0; }));
        scene.remove(entity);
        EXPECT_EQ(scene.memory().pool, 0);
        EXPECT_TRUE(eventually([&] { return view.draw(kGlobeCamera).streaming.pendingBytes == 0; }));
    }
    // No fetch of a leaf got past its first request, which is for the description of a file.
    for (const FaultyServer::Request& request : server.requests())
        EXPECT_THAT(request.path, testing::Not(testing::EndsWith("scales.webp")));
    EXPECT_THAT(reports.messages(), testing::IsEmpty());
}

TEST_F(RemoteStreaming, AStillCanBeCancelledAndTheSceneClosedWhileTheServerHangs) {
    FaultyServer server(site.path());
    Scene scene(testDevice(), options);
    scene.addSource(server.url("globe.untoldgs"));
    const std::size_t toOpen = server.requests().size();
    server.misbehave([](const FaultyServer::Request&) { return Fault{.delayMs = 3'000'000}; });
    View view(scene, kFullQuality);
    EXPECT_TRUE(throwsError(ErrorKind::cancelled, "", [&] {
        view.settle(kGlobeCamera, {.isCancelled = [&] { return server.requests().size() > toOpen; }});
    }));
}

} // namespace
} // namespace stipple::test
