// Counts of samples, and their heat map.

#include "render/gpu_test.hpp"
#include "render/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace stipple::test {
namespace {

GPU_TEST_SUITE(Overdraw);

const Camera kFlatCamera{
    .width = 33, .height = 17, .fx = 10, .fy = 10, .projection = Projection::orthographic};
const ViewOptions kHeatMap{.debug = {.tint = Tint::overdraw}};

/// So many splats, one behind the other, in the middle of the picture.
std::vector<Placed> stack(int count, float sigma, float opacity) {
    Splats splats;
    for (int i = 0; i < count; ++i)
        splats.items.push_back(ball({0, 0, 1 + 1e-4F * static_cast<float>(i)}, sigma, opacity));
    return {{splats}};
}

std::array<int, 3> colorAt(const Image& image, int x, int y) {
    const std::size_t at = std::size_t{4} * (y * image.width + x);
    return {image.rgba[at], image.rgba[at + 1], image.rgba[at + 2]};
}

TEST_P(Overdraw, CountsThePixelsOfAnEllipseAndLeavesThePictureAlone) {
    const std::vector<Placed> scene = stack(1, 0.2F, 0.5F);
    const Drawn plain = draw(scene, kFlatCamera);
    const Drawn counted = draw(scene, kFlatCamera, {.countSamples = true});
    EXPECT_FALSE(plain.stats.overdraw);
    EXPECT_GT(layerPsnr(plain, counted), 100);

    int touched = 0;
    for (std::size_t i = 3; i < plain.layer.size(); i += 4)
        touched += plain.layer[i] > 0;
    EXPECT_NEAR(touched, std::numbers::pi * 4.3 * 2 * std::log(255 * 0.5), 8);
    const OverdrawStats overdraw = counted.stats.overdraw.value();
    EXPECT_NEAR(overdraw.blended * 33 * 17, touched, 1e-6);
    EXPECT_GT(overdraw.evaluated, overdraw.blended);
    EXPECT_LT(overdraw.evaluated, 2 * overdraw.blended);
    EXPECT_EQ(overdraw.pairs, 1);
}

TEST_P(Overdraw, TheStopSparesWhatIsBehindOpaquePixels) {
    // Enough for several runs, whose counts must add up.
    const std::vector<Placed> scene = stack(3000, 100, 0.5F);
    ViewOptions withoutStop = kHeatMap;
    withoutStop.debug.noSaturationStop = true;
    const Drawn all = draw(scene, kFlatCamera, withoutStop);
    EXPECT_NEAR(all.at(16, 8, 0), 3000, 0.1);
    EXPECT_NEAR(all.stats.overdraw.value().blended, 3000, 1e-6);

    // Fourteen of them let through less than 1/10,000, and nine less than 1/400.
    const Drawn stopped = draw(scene, kFlatCamera, kHeatMap);
    EXPECT_EQ(stopped.at(16, 8, 0), 9);
    ViewOptions full = kHeatMap;
    full.detail.quality = Quality::full;
    EXPECT_EQ(draw(scene, kFlatCamera, full).at(16, 8, 0), 14);
    EXPECT_LT(stopped.stats.overdraw.value().evaluated, all.stats.overdraw.value().evaluated / 5);
}

TEST_P(Overdraw, APixelThatStopsSoonerLetsNoBackgroundThrough) {
    // The faint stack is opaque only when several of its runs are composed.
    Tuning shortRuns = tuning();
    shortRuns.minRunLength = shortRuns.maxRunLength = 256;
    for (const std::vector<Placed>& scene : {stack(30, 100, 0.5F), stack(3000, 100, 0.01F)}) {
        const Drawn sooner = draw(scene, kFlatCamera, {}, shortRuns);
        const Drawn full = draw(scene, kFlatCamera, {.detail = {.quality = Quality::full}});
        EXPECT_EQ(sooner.at(16, 8, 3), 1);
        EXPECT_NEAR(sooner.at(16, 8, 0), full.at(16, 8, 0), 2e-4);
    }
}

TEST_P(Overdraw, TheHeatMapHasAColourForEachPowerOfFour) {
    const std::vector<std::pair<int, std::array<int, 3>>> scale{
        {1, {13, 13, 102}}, {4, {0, 115, 229}}, {64, {255, 217, 0}}, {1024, {255, 255, 255}}};
    for (const auto& [count, color] : scale) {
        const Image image = draw(stack(count, 0.2F, 0.005F), kFlatCamera, kHeatMap).image;
        for (int channel = 0; channel < 3; ++channel)
            EXPECT_NEAR(colorAt(image, 16, 8)[channel], color[channel], 1) << count;
        EXPECT_EQ(colorAt(image, 0, 0), (std::array{0, 0, 0}));
    }
}

} // namespace
} // namespace stipple::test
