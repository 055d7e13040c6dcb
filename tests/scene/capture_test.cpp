// Real captures, against gsplat's pictures and the oracle's.

#include "scene/scene_fixture.hpp"

#include <stipple/view.hpp>

#include <fmt/format.h>

namespace stipple::test {
namespace {

TEST(Captures, MatchGsplatsPictures) {
    SKIP_WITHOUT_SHARED_DATA();
    for (const auto& [name, source] :
         {std::pair{"playbot", "playbot/0_0"}, {"guitar", "guitar/guitar.compressed.ply"}}) {
        Scene scene(testDevice());
        scene.addSource(sharedData("captures/") + source);
        View view(scene, {.filter = Filter::trained});
        std::vector<Camera> cameras =
            readCameras(sharedData(fmt::format("bench/{}-small.cameras.json", name)));
        ASSERT_EQ(cameras.size(), 3);
        for (std::size_t i = 0; i < cameras.size(); ++i) {
            cameras[i].nearPlane = 0.2;
            EXPECT_EQ(view.draw(cameras[i]).overflow, 0);
            const std::string picture = fmt::format("{}-small-{}.png", name, i);
            const double psnr = compareImages(readPng(sharedData("bench/") + picture), view.image()).psnr;
            EXPECT_GT(psnr, 58) << picture;
            RecordProperty(picture, fmt::format("{:.1f} dB", psnr));
        }
    }
}

TEST(Captures, LoseNothingVisibleToThePoolsEncoding) {
    SKIP_WITHOUT_SHARED_DATA();
    // Large SH, degree 3, the antialiased flag, and opacity above 1.
    for (const char* source : {"playbot/3_0", "yashica-t4/yashica-t4-top8192.ply",
                               "yashica-t4/yashica-t4-top8192.spz", "guitar/guitar-9k.opacity-linear.ply"}) {
        const Splats splats = readSplats(sharedData("captures/") + source);
        Scene scene(testDevice());
        scene.add(scene.upload(splats));
        const Camera camera = scene.orbit({.width = 320, .height = 240}).front();
        View view(scene, {.filter = Filter::trained, .keepLayer = true});
        view.draw(camera);
        const Picture expected = drawOracle({{splats}}, camera);
        EXPECT_GT(meanCoverage(expected), 0.02) << source;
        EXPECT_GT(layerPsnr(expected, {.layer = view.layer()}), 60) << source;
    }
}

} // namespace
} // namespace stipple::test
