// Scenes whose pictures are known in closed form.

#include "render/gpu_test.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace stipple::test {
namespace {

GPU_TEST_SUITE(Analytic);

/// At the origin, looking along +z at the middle of pixel (32, 32). At depth 1 a unit is 100 pixels.
const Camera kHeadOn{.width = 65, .height = 65, .fx = 100, .fy = 100};

std::vector<Placed> sceneOf(std::vector<Splat> splats, const EntityOptions& options = {}) {
    return {{Splats{.items = std::move(splats)}, options}};
}

double alphaAt(double opacity, double squaredSigmas) {
    const double alpha = std::min(0.99, opacity * std::exp(-squaredSigmas / 2));
    return alpha < 1.0 / 255 ? 0 : alpha;
}

/// Every pixel's coverage is that of an upright Gaussian. Those within rounding of the cut-off may go either
/// way.
void expectGaussian(const Picture& picture, double opacity, std::array<double, 2> centre,
                    std::array<double, 2> variance) {
    for (int y = 0; y < picture.image.height; ++y) {
        for (int x = 0; x < picture.image.width; ++x) {
            const double q = std::pow(x + 0.5 - centre[0], 2) / variance[0] +
                             std::pow(y + 0.5 - centre[1], 2) / variance[1];
            if (std::abs(255 * opacity * std::exp(-q / 2) - 1) > 0.01) {
                ASSERT_NEAR(picture.at(x, y, 3), alphaAt(opacity, q), 1e-3) << "at " << x << ", " << y;
            }
        }
    }
}

TEST_P(Analytic, OneSplatIsADilatedGaussian) {
    const Drawn drawn = draw(sceneOf({ball({0, 0, 2}, 0.1F, 0.8F, {0.25F, 0.5F, 1})}), kHeadOn);
    expectGaussian(drawn, 0.8, {32.5, 32.5}, {25.3, 25.3});
    EXPECT_NEAR(drawn.at(32, 32, 0), 0.2, 2e-4);
    EXPECT_NEAR(drawn.at(32, 32, 2), 0.8, 2e-4);
    EXPECT_NEAR(drawn.depth[32 * 65 + 32], 2, 1e-5);
    EXPECT_EQ(drawn.depth[0], 0);
    EXPECT_EQ(drawn.stats.drawn, 1);
}

TEST_P(Analytic, OpacityAboveOneGivesASolidCore) {
    expectGaussian(draw(sceneOf({ball({0, 0, 2}, 0.1F, 4)}), kHeadOn), 4, {32.5, 32.5}, {25.3, 25.3});
}

TEST_P(Analytic, TwoSplatsBlendNearestFirst) {
    const Drawn drawn =
        draw(sceneOf({ball({0, 0, 4}, 0.2F, 0.5F, {0, 1, 0}), ball({0, 0, 2}, 0.1F, 0.5F, {1, 0, 0})}),
             kHeadOn, {.background = {0, 0, 1, 1}});
    EXPECT_NEAR(drawn.at(32, 32, 0), 0.5, 2e-4);
    EXPECT_NEAR(drawn.at(32, 32, 1), 0.25, 2e-4);
    EXPECT_NEAR(drawn.at(32, 32, 3), 0.75, 2e-4);
    EXPECT_NEAR(drawn.depth[32 * 65 + 32], (0.5 * 2 + 0.25 * 4) / 0.75, 1e-3);
    EXPECT_EQ(drawn.image.rgba[4 * (32 * 65 + 32) + 2], 64);
}

TEST_P(Analytic, ATransparentBackgroundGivesStraightAlpha) {
    const Drawn drawn =
        draw(sceneOf({ball({0, 0, 2}, 0.1F, 0.4F, {1, 0.2F, 0})}), kHeadOn, {.background = {1, 1, 1, 0}});
    const auto middle = drawn.image.rgba.begin() + 4L * (32 * 65 + 32);
    EXPECT_EQ(std::vector(middle, middle + 4), (std::vector<std::uint8_t>{255, 51, 0, 102}));
    EXPECT_EQ(drawn.image.rgba[3], 0);
}

TEST_P(Analytic, AntialiasingKeepsASmallSplatsMass) {
    // A variance of 0.25 px^2 is filtered to 0.55, or to 0.35 by the narrower filter.
    const std::vector<Splat> splats{ball({0, 0, 1}, 0.005F, 0.9F)};
    expectGaussian(draw(sceneOf(splats, {.antialiased = true}), kHeadOn), 0.9 * 0.25 / 0.55, {32.5, 32.5},
                   {0.55, 0.55});
    expectGaussian(draw(sceneOf(splats, {.antialiased = true, .filterVariance = 0.1F}), kHeadOn),
                   0.9 * 0.25 / 0.35, {32.5, 32.5}, {0.35, 0.35});
}

TEST_P(Analytic, AFlatSplatSeenEdgeOnIsALine) {
    Splat disc = ball({0, 0, 2}, 0.1F, 0.9F);
    disc.logScale[1] = -std::numeric_limits<float>::infinity();
    expectGaussian(draw(sceneOf({disc}), kHeadOn), 0.9, {32.5, 32.5}, {25.3, 0.3});
}

TEST_P(Analytic, ANeedleDepositsTheSameAlphaAtAnyAngle) {
    const Camera camera{.width = 300, .height = 300, .fx = 100, .fy = 100};
    // Its integral, less the tails below 1/255.
    const double expected = 2 * std::numbers::pi * std::sqrt((40 * 40 + 0.3) * (1 + 0.3)) * (0.9 - 1.0 / 255);
    for (const float degrees : {0.0F, 22.0F, 45.0F, 90.0F, 179.0F}) {
        Splat needle = ball({0.003F, 0.002F, 1}, 0.01F, 0.9F);
        needle.logScale[0] = std::log(0.4F);
        const float half = degrees * std::numbers::pi_v<float> / 360;
        needle.rotation = {std::cos(half), 0, 0, std::sin(half)};
        EXPECT_NEAR(meanCoverage(draw(sceneOf({needle}), camera)) * 300 * 300, expected, 0.002 * expected)
            << degrees;
    }
}

TEST_P(Analytic, OrthographicSizeIgnoresDepth) {
    Camera camera = kHeadOn;
    camera.projection = Projection::orthographic;
    camera.fy = 50;
    camera.cx = 20;
    for (const float depth : {0.5F, 300.0F})
        expectGaussian(draw(sceneOf({ball({0.1F, -0.2F, depth}, 0.06F, 0.7F)}), camera), 0.7, {30, 22.5},
                       {36.3, 9.3});
}

TEST_P(Analytic, ALargeSplatOffScreenKeepsItsEdgeAtAWideAngle) {
    // 120 degrees across. The Jacobian is taken at 1.3 times the edge's slope, however far out the centre is.
    const double focal = 32.5 / std::sqrt(3.0);
    const Camera camera{.width = 65, .height = 65, .fx = focal, .fy = focal};
    const double slope = 1.3 * std::sqrt(3.0);
    for (const float x : {2.5F, 4.0F, 5.3F}) {
        const Drawn drawn = draw(sceneOf({ball({x, 0, 1}, 0.5F, 0.9F)}), camera);
        const double variance = std::pow(focal * 0.5, 2);
        expectGaussian(drawn, 0.9, {32.5 + focal * x, 32.5},
                       {variance * (1 + slope * slope) + 0.3, variance + 0.3});
        EXPECT_GT(drawn.at(64, 32, 3), 0);
    }
}

TEST_P(Analytic, WhatIsTooNearOrTooFaintIsNotDrawn) {
    Camera camera = kHeadOn;
    camera.nearPlane = 0.5;
    const Drawn drawn = draw(
        sceneOf({ball({0, 0, 0.5F}, 1, 1), ball({0, 0, -3}, 1, 1), ball({0, 0, 2}, 1, 0.0039F)}), camera);
    EXPECT_EQ(drawn.stats.drawn, 0);
    EXPECT_EQ(meanCoverage(drawn), 0);
}

TEST_P(Analytic, DepthAndDistanceCanDisagreeOnTheOrder) {
    const std::vector<Placed> scene =
        sceneOf({ball({0.6F, 0, 2}, 20, 0.9F, {1, 0, 0}), ball({0, 0, 2.05F}, 20, 0.9F, {0, 1, 0})});
    EXPECT_NEAR(draw(scene, kHeadOn).at(32, 32, 0), 0.9, 1e-3);
    EXPECT_NEAR(draw(scene, kHeadOn, {.sortKey = SortKey::distance}).at(32, 32, 0), 0.09, 1e-3);
}

TEST_P(Analytic, ColourIsClampedBelowButNotAbove) {
    const Drawn drawn = draw(sceneOf({ball({0, 0, 2}, 0.1F, 0.25F, {-3, 3, 1e30F})}), kHeadOn);
    EXPECT_EQ(drawn.at(32, 32, 0), 0);
    EXPECT_NEAR(drawn.at(32, 32, 1), 0.75, 1e-3);
    EXPECT_EQ(drawn.image.rgba[4 * (32 * 65 + 32) + 1], 191);
    EXPECT_EQ(drawn.image.rgba[4 * (32 * 65 + 32) + 2], 255);
    for (const float value : drawn.layer)
        ASSERT_TRUE(std::isfinite(value));
}

TEST_P(Analytic, AnEmptySceneIsItsBackground) {
    for (const std::vector<Placed>& scene : {std::vector<Placed>{}, sceneOf({})}) {
        const Drawn drawn = draw(scene, {.width = 2, .height = 1}, {.background = {0.2F, 0.4F, 1, 1}});
        EXPECT_EQ(drawn.image.rgba, (std::vector<std::uint8_t>{51, 102, 255, 255, 51, 102, 255, 255}));
    }
}

} // namespace
} // namespace stipple::test
