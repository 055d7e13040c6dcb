// The automatic filter, on splats that state their training pixel.

#include "render/gpu_test.hpp"
#include "render/tuning.hpp"
#include "support/random_splats.hpp"

#include <cmath>
#include <numbers>

namespace stipple::test {
namespace {

GPU_TEST_SUITE(Filters);

/// A unit at the origin is about 37 pixels.
const Camera kAskew = cameraAt({1.2, -1, -2.4});

/// Orthographic, with the square from -1 to 1 in the middle and a unit of so many pixels.
Camera facing(int side, double pixelsPerUnit) {
    return {.width = side,
            .height = side,
            .fx = pixelsPerUnit,
            .fy = pixelsPerUnit,
            .position = {0, 0, -2},
            .projection = Projection::orthographic};
}

Splats smallSplats(double trainingPixel, std::size_t count = 6000, std::uint32_t seed = 1) {
    Splats splats = randomSplats({.count = count, .seed = seed, .minLogScale = -7, .maxLogScale = -3.5});
    splats.trainingPixel = trainingPixel;
    return splats;
}

double lightOf(const Picture& picture) {
    return meanCoverage(picture) * static_cast<double>(picture.depth.size());
}

TEST_P(Filters, MatchTheOracleFromFarToNear) {
    for (const double trainingPixel : {0.001, 0.008, 0.017, 0.05})
        EXPECT_TRUE(matchesOracle({{smallSplats(trainingPixel)}}, kAskew)) << trainingPixel;
    EXPECT_TRUE(matchesOracle({{smallSplats(0.004)}}, facing(100, 40)));

    Splats antialiased = smallSplats(0.004);
    antialiased.model = SplatModel::antialiased;
    antialiased.filterVariance = 0.1F;
    EXPECT_TRUE(matchesOracle({{antialiased}}, kAskew));
}

TEST_P(Filters, NearAndFarSplatsMixInOnePicture) {
    EXPECT_TRUE(matchesOracle({{smallSplats(0.003, 2000, 1), {Transform::compose({}, {}, {1.3, 1.3, 1.3})}},
                               {smallSplats(0.05, 2000, 2)},
                               {smallSplats(0.003, 2000, 3), {.filterVariance = 0.2F}}},
                              kAskew));
}

TEST_P(Filters, OnlyMinifiedSplatsDifferFromTheTrainedPicture) {
    const auto likenessToTrained = [&](double trainingPixel) {
        const std::vector<Placed> scene{{smallSplats(trainingPixel)}};
        return layerPsnr(draw(scene, kAskew), draw(scene, kAskew, {.filter = Filter::trained}));
    };
    EXPECT_GT(likenessToTrained(0.05), 75);
    EXPECT_LT(likenessToTrained(0.003), 25);
}

TEST_P(Filters, FaintSplatsKeepTheirLightAtAnyDistance) {
    constexpr float kSigma = 0.0003F;
    constexpr float kOpacity = 0.5F;
    constexpr double kTrainingPixel = 1e-7;
    // At the far end a splat has a thousandth of the least alpha that is drawn.
    for (const double pixelsPerUnit : {1000.0, 100.0, 20.0, 4.0}) {
        Splats dust = randomSplats({.count = 150'000});
        for (Splat& splat : dust.items) {
            const float spread = static_cast<float>(30 / pixelsPerUnit);
            splat = ball({spread * splat.position[0], spread * splat.position[1], splat.position[2]}, kSigma,
                         kOpacity);
        }
        // The nearer splats are thinned out, so that they hardly overlap.
        dust.items.resize(
            std::min<std::size_t>(dust.size(), std::lround(3e8 / pixelsPerUnit / pixelsPerUnit)));
        dust.trainingPixel = kTrainingPixel;
        const double expected = static_cast<double>(dust.size()) * 2 * std::numbers::pi *
                                std::pow(kSigma * pixelsPerUnit, 2) * (kOpacity - 1.0 / 255);
        EXPECT_NEAR(lightOf(draw({{dust}}, facing(64, pixelsPerUnit))) / expected, 1, 0.15) << pixelsPerUnit;
    }
}

/// A solid upright bar of many layers of tiny splats.
Splats bar(float halfWidth, std::size_t count) {
    Splats splats = randomSplats({.count = count});
    for (Splat& splat : splats.items)
        splat = ball({halfWidth * splat.position[0], splat.position[1], splat.position[2]}, 0.004F, 0.8F);
    splats.trainingPixel = 0.002;
    return splats;
}

TEST_P(Filters, AnObjectSmallerThanAPixelShowsWhereverItStands) {
    const std::vector<Placed> speck{{smallSplats(0.003, 30'000)}};
    Camera camera = facing(8, 0.2);
    std::vector<double> lights;
    for (const double shift : {0.0, 0.25, 0.5}) {
        camera.cx = 4 + shift;
        camera.cy = 4.5;
        lights.push_back(lightOf(draw(speck, camera)));
    }
    EXPECT_GT(std::ranges::min(lights), 0.03);
    EXPECT_LT(std::ranges::max(lights), 2 * std::ranges::min(lights));
}

TEST_P(Filters, LayersThatCoverTheSamePartOfAPixelDoNotFillIt) {
    // The bar covers a third of each of two columns of pixels. Were each layer to hide the whole of a pixel
    // alike, both would be opaque.
    const std::vector<Placed> scene{{bar(0.033F, 12'000)}};
    Tuning uncut = tuning();
    uncut.minRunLength = uncut.maxRunLength;
    Tuning cut = tuning();
    cut.minRunLength = 256;
    cut.runTarget = 1024;
    const double trueLight = lightOf(draw(scene, facing(512, 160), {.filter = Filter::trained})) / 256;
    EXPECT_GT(lightOf(draw(scene, facing(32, 10), {.filter = Filter::trained})), 5 * trueLight);
    const double light = lightOf(draw(scene, facing(32, 10), {}, uncut));
    EXPECT_LT(light, 1.9 * trueLight);
    EXPECT_GT(light, trueLight);
    EXPECT_NEAR(lightOf(draw(scene, facing(32, 10), {}, cut)), light, 0.1 * light);
}

} // namespace
} // namespace stipple::test
