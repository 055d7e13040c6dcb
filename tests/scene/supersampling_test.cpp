#include "scene/scene_fixture.hpp"
#include "support/random_splats.hpp"

namespace stipple::test {
namespace {

class Supersampling : public SceneTest {
protected:
    /// Some splats are near and large, and reach into tiles that are far from their centres.
    Supersampling() { scene.add(scene.upload(randomSplats({.count = 400, .maxLogScale = -1.2F}))); }

    static ViewOptions withSamples(int factor) {
        return {
            .background = {0.2F, 0.4F, 0.6F, 0}, .supersample = factor, .keepLayer = true, .keepDepth = true};
    }

    /// Wide enough for two tiles at a factor of 3.
    const Camera camera = cameraAt({0.2, -0.1, -1.4}, 1000, 12, 1);
};

TEST_F(Supersampling, GivesTheLargerPictureAveragedDown) {
    Camera large = camera;
    large.resize(3 * camera.width, 3 * camera.height);
    View whole(scene, withSamples(1));
    whole.settle(large);
    const std::vector<float> layer = whole.layer();
    const std::vector<float> depth = whole.depth();
    Picture expected;
    for (int pixel = 0; pixel < camera.width * camera.height; ++pixel) {
        std::array<float, 5> sums{};
        for (int i = 0; i < 9; ++i) {
            const std::size_t sample =
                (pixel / camera.width * 3 + i / 3) * large.width + pixel % camera.width * 3 + i % 3;
            for (int channel = 0; channel < 4; ++channel)
                sums[channel] += layer[4 * sample + channel] / 9;
            sums[4] += depth[sample] * layer[4 * sample + 3] / 9;
        }
        expected.layer.insert(expected.layer.end(), sums.begin(), sums.begin() + 4);
        expected.depth.push_back(sums[4] / sums[3]);
    }
    ASSERT_GT(meanCoverage(expected), 0.3);

    View view(scene, withSamples(3));
    EXPECT_GT(view.settle(camera).drawn, 0);
    const Picture drawn{view.layer(), view.depth(), view.image()};
    EXPECT_GT(layerPsnr(expected, drawn), 70);
    for (std::size_t pixel = 0; pixel < expected.depth.size(); ++pixel) {
        const float coverage = expected.layer[4 * pixel + 3];
        ASSERT_NEAR(drawn.image.rgba[4 * pixel + 3], 255 * coverage, 1.5) << pixel;
        if (coverage > 0.1 && expected.layer[4 * pixel] < 0.9 * coverage) {
            ASSERT_NEAR(drawn.image.rgba[4 * pixel], 255 * expected.layer[4 * pixel] / coverage, 2) << pixel;
            ASSERT_NEAR(drawn.depth[pixel], expected.depth[pixel], 0.01) << pixel;
        }
    }
}

TEST_F(Supersampling, WorksAtTheLargestSizeAndForPairsAndOccluders) {
    Camera wide = camera;
    wide.width = kMaxImageSide;
    wide.height = 2;
    wide.fx *= 16;
    std::vector<float> wall(2UL * kMaxImageSide, 0);
    std::fill_n(wall.begin() + kMaxImageSide + 9000, 3000, 0.001F);
    const std::vector<float> clear(wall.size(), 0);
    View plain(scene, withSamples(1));
    View view(scene, withSamples(2));
    for (View* each : {&plain, &view})
        each->settle({wide, clear}, {wide, wall});
    EXPECT_LT(psnrOf(view.layer(0), view.layer(1)), 20);
    for (const int eye : {0, 1})
        EXPECT_GT(psnrOf(plain.layer(eye), view.layer(eye)), 38) << eye;
}

TEST_F(Supersampling, LeavesLiveFramesAndTheOptionsAlone) {
    const ViewOptions options{.supersample = 2, .keepDepth = true};
    View view(scene, options);
    view.settle(kGlobeCamera);
    EXPECT_EQ(view.options(), options);
    EXPECT_EQ(view.depth().size(), 160 * 128);
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "keepLayer", [&] { view.layer(); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "no eye 1", [&] { view.image(1); }));
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "supersampled", [&] { view.pick(80, 64); }));

    view.draw(kGlobeCamera);
    View plain(scene);
    plain.draw(kGlobeCamera);
    EXPECT_TRUE(view.image().rgba == plain.image().rgba);
    for (const int factor : {0, kMaxSupersample + 1})
        EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "1 to 16",
                                [&] { view.setOptions({.supersample = factor}); }));
}

} // namespace
} // namespace stipple::test
