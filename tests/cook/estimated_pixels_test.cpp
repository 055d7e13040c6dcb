#include "cook/training_pixels.hpp"
#include "formats/cameras/training_cameras.hpp"

#include <gtest/gtest.h>

namespace stipple {
namespace {

/// A square of 256 splats with this spacing, which reach well past each other as trained ones do.
Region patch(float spacing, float reachPerSpacing = 15) {
    return {{glm::vec3(0), {16 * spacing, 16 * spacing, 0}, reachPerSpacing * spacing}, 256};
}

TrainingPixels evenly(const Region& region, double splats, const Capture& capture = {}) {
    return {capture, splats, 100, [&](std::size_t) { return region; }};
}

TEST(TrainingPixels, DetailAndStraysChangeNothingButABackgroundDoes) {
    const TrainingPixels pixels = evenly(patch(1), 1e7);
    EXPECT_FLOAT_EQ(pixels.of(patch(1)).trainingPixel, 0.4F);
    for (const float spacing : {0.3F, 3.0F})
        EXPECT_FLOAT_EQ(pixels.of(patch(spacing)).trainingPixel, 0.4F) << spacing;
    for (const float spacing : {0.02F, 50.0F})
        EXPECT_NEAR(pixels.of(patch(spacing)).trainingPixel / spacing, 0.4F, 1e-5) << spacing;

    Region stretched = patch(1);
    stretched.extent.high.z = 1e5;
    EXPECT_FLOAT_EQ(pixels.of(stretched).trainingPixel, 0.4F);
}

TEST(TrainingPixels, AnObjectHasTheSameOneHoweverManySplatsItIsMadeOf) {
    EXPECT_FLOAT_EQ(evenly(patch(1), 400'000).of(patch(1)).trainingPixel,
                    evenly(patch(2), 100'000).of(patch(2)).trainingPixel);
}

TEST(TrainingPixels, PointsThatDoNotMeetKeepAFilterThatClosesTheGaps) {
    const Region points = patch(1, 0.05F);
    EXPECT_GT(evenly(points, 1e5).of(points).trainingPixel, 1);
}

TEST(TrainingPixels, NoSplatsOrSplatsOfNoSizeGiveFiniteLengths) {
    const Region nothing{{}, 0};
    for (const Region& region : {nothing, Region{{}, 3}, patch(1e30F)}) {
        const FilterScale scale = evenly(region, region.splats).of(region);
        EXPECT_TRUE(std::isfinite(scale.trainingPixel + scale.spacing));
    }
}

TEST(TrainingPixels, ASparseSampleOfAStreamGivesAboutWhatItsChunksWould) {
    // A million splats on a square, a thousandth apart.
    std::vector<Vec3> sample;
    for (int i = 0; i < 4096; ++i)
        sample.push_back({std::fmod(i * 0.7548777, 1), std::fmod(i * 0.5698403, 1), 0});
    EXPECT_NEAR(trainingPixelOf({.maxCount = 1'000'000}, sample), 0.0004, 0.00005);
    EXPECT_EQ(trainingPixelOf({.maxCount = 9, .capture = {.trainingPixel = 0.5}}, {}), 0.5);
    EXPECT_EQ(trainingPixelOf({}, {}), 0);
}

TEST(TrainingPixels, CamerasWinOverAStatedSizeAndThatOverTheEstimate) {
    Capture capture{.trainingPixel = 0.07};
    EXPECT_FLOAT_EQ(evenly(patch(1), 1e6, capture).of(patch(2)).trainingPixel, 0.07F);

    std::vector<Camera> cameras;
    for (const double distance : {100.0, 200.0, 900.0, -5.0})
        cameras.push_back({.position = {8, 8, -distance}});
    capture.trainingCameras = std::make_shared<TrainingCameras>(cameras, Vec3{});
    const TrainingPixels pixels = evenly(patch(1), 1e6, capture);
    EXPECT_FLOAT_EQ(pixels.of(patch(1)).trainingPixel, 0.2F);
    Region unseen = patch(1);
    unseen.extent.low.z = unseen.extent.high.z = -1000;
    EXPECT_FLOAT_EQ(pixels.of(unseen).trainingPixel, 0.07F);
}

} // namespace
} // namespace stipple
