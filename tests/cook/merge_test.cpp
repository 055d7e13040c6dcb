#include "cook/merge.hpp"
#include "cook/merge/cloud.hpp"
#include "core/splat_arrays.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <numeric>

namespace stipple {
namespace {

Splat ball(float x, float sigma, float opacity, float dc = 0) {
    const float logScale = std::log(sigma);
    return {.position = {x, 0, 0},
            .logScale = {logScale, logScale, logScale},
            .dc = {dc, 0, 0},
            .opacity = opacity};
}

Splat oneFrom(const Splats& splats, float maxOpacity = 1) {
    return mergeDown(splats, 1, {.effort = 0, .maxOpacity = maxOpacity}, {}).splats.items.at(0);
}

/// An opaque chequered square, two units wide.
Splats chequeredFloor() {
    Splats splats = test::randomSplats({.count = 4000, .shDegree = 1});
    for (Splat& splat : splats.items) {
        const auto [x, y, z] = splat.position;
        splat = {.position = {x, y / 50, z}, .logScale = {-3.5F, -6, -3.5F}, .opacity = 0.9F};
        splat.dc.fill(std::sin(9 * x) * std::sin(9 * z) > 0 ? 1.2F : -1.2F);
    }
    return splats;
}

/// The loss that the rasteriser differentiates.
double lossBetween(const Picture& a, const Picture& b) {
    double loss = 0;
    for (std::size_t tile = 0; tile < a.tiles().size(); ++tile) {
        const PixelTile &p = a.tiles()[tile], &q = b.tiles()[tile];
        for (std::size_t i = 0; i < PixelTile::kPixels; ++i) {
            const double leak = p.transmittance[i] - q.transmittance[i];
            loss += kLossOfTransmittance * leak * leak / 2;
            for (int c = 0; c < 3; ++c)
                loss += std::pow(p.colour[c][i] - q.colour[c][i] + kLossBackground * leak, 2) / 2;
        }
    }
    return loss;
}

Cloud cloudOf(const Splats& splats, float pixel) {
    std::vector<std::uint32_t> all(splats.size());
    std::iota(all.begin(), all.end(), 0);
    return {splats, all, {.centre = glm::vec3(0), .pixel = pixel, .blur = 0.3F}};
}

/// From directions that no fit has seen.
double pictureLoss(const Splats& original, const Splats& merged) {
    Cloud wanted = cloudOf(original, 0.02F), shown = cloudOf(merged, 0.02F);
    Picture target, picture;
    double loss = 0;
    for (int view = 1000; view < 1008; ++view) {
        const auto footprints = wanted.project(FitView::numbered(view));
        target.draw(footprints, wanted.window());
        picture.draw(shown.project(FitView::numbered(view)), wanted.window());
        loss += lossBetween(picture, target);
    }
    return loss;
}

TEST(Merge, GivesExactlyTheCount) {
    const Splats splats = test::randomSplats({.count = 500, .shDegree = 2});
    for (const int effort : {0, 1, 2}) {
        for (const std::size_t count : {1, 2, 63, 499, 500}) {
            const Splats merged = mergeDown(splats, count, {.effort = effort}, {}).splats;
            EXPECT_EQ(merged.size(), count);
            EXPECT_EQ(merged.sh.size(), count * splats.shStride());
        }
    }
}

TEST(Merge, TwoSplatsBecomeTheirWeightedMoments) {
    Splats two{.items = {ball(0, 0.5F, 0.3F, 1), ball(2, 0.5F, 0.1F, -1)}, .shDegree = 1};
    two.sh.assign(9, 0.4F);
    two.sh.resize(18);
    const Merged merged = mergeDown(two, 1, {.effort = 0}, {});
    const Splat& one = merged.splats.items[0];

    // With shares of 3/4 and 1/4, the centres' variance is 3/16 of their squared distance.
    EXPECT_NEAR(one.position[0], 0.5, 1e-6);
    EXPECT_NEAR(std::exp(2 * one.logScale[0]), 0.25 + 0.75, 1e-5);
    EXPECT_NEAR(std::exp(2 * one.logScale[2]), 0.25, 1e-5);
    EXPECT_NEAR(std::abs((toQuat(one.rotation) * glm::vec3(1, 0, 0)).x), 1, 1e-6);
    EXPECT_NEAR(one.dc[0], 0.5, 1e-6);
    EXPECT_NEAR(merged.splats.sh[8], 0.3, 1e-6);
    EXPECT_NEAR(merged.error, std::sqrt(0.75), 1e-6);

    // The area has grown by the root of 3, but for the pixel filter.
    EXPECT_NEAR(one.opacity * std::sqrt(3), 0.4, 0.01);
}

TEST(Merge, CoverageBeyondOneBecomesASolidCoreOrElseSize) {
    const Splats pile{.items = std::vector(3, ball(0, 1, 0.5F))};
    EXPECT_NEAR(oneFrom(pile, 2).opacity, 1 + 0.8 * std::log(1.5), 1e-5);
    EXPECT_NEAR(oneFrom(pile, 2).logScale[0], 0, 1e-5);
    EXPECT_EQ(oneFrom(pile).opacity, 1);
    EXPECT_GT(oneFrom(pile).logScale[2], 0.05);
}

TEST(Merge, PartnersAreChosenByLikenessAndNotByDistanceAlone) {
    const Splats row{.items = {ball(0, 1, 0.2F, 1.5F), ball(0.1F, 1, 0.2F, -1.5F), ball(0.5F, 1, 0.2F, 1.5F),
                               ball(0.6F, 1, 0.2F, -1.5F)}};
    for (const int effort : {0, 1})
        for (const Splat& splat : mergeDown(row, 2, {.effort = effort}, {}).splats.items)
            EXPECT_NEAR(std::abs(splat.dc[0]), 1.5, 1e-5);
}

TEST(Merge, DiscsStayDiscs) {
    Splats discs = chequeredFloor();
    discs.model = SplatModel::flat;
    for (Splat& splat : discs.items)
        splat.logScale = {-3.5F, -3.5F, -INFINITY};
    for (const Splat& splat : mergeDown(discs, 100, {}, {}).splats.items) {
        EXPECT_TRUE(std::isfinite(splat.logScale[1]));
        EXPECT_EQ(splat.logScale[2], -INFINITY);
    }
}

TEST(Merge, ExtremeSplatsGiveFiniteOnes) {
    Splats splats = test::randomSplats({.count = 300, .shDegree = 1});
    splats.items[0].position = {3e38F, -3e38F, 0};
    splats.items[1].logScale = {44, 44, -INFINITY};
    splats.items[2].logScale.fill(-INFINITY);
    splats.items[3].dc = {3e38F, -3e38F, 0};
    splats.items[4].opacity = 3e38F;
    splats.shOf(5)[0] = 3e38F;
    for (Splat& splat : std::span(splats.items).last(100))
        splat.opacity = 0;
    for (const int effort : {0, 1, 2}) {
        for (const std::size_t count : {1, 40, 250}) {
            const Splats merged = mergeDown(splats, count, {.effort = effort}, {}).splats;
            for (const Splat& splat : merged.items)
                ASSERT_TRUE(allFinite(splat.position) && allFinite(splat.rotation) && allFinite(splat.dc) &&
                            std::ranges::max(splat.logScale) < 50 && splat.opacity >= 0 && splat.opacity <= 1)
                    << "effort " << effort << ", count " << count;
            EXPECT_TRUE(std::ranges::all_of(merged.sh, [](float value) { return std::isfinite(value); }));
        }
    }
}

TEST(Merge, LooksBetterThanThinningAndBetterStillWhenFitted) {
    const Splats floor = chequeredFloor();
    Splats thinned = floor;
    thinned.resize(500);
    const double matched = pictureLoss(floor, mergeDown(floor, 500, {.effort = 0}, {}).splats);
    EXPECT_LT(matched, pictureLoss(floor, thinned) / 4);
    EXPECT_LT(pictureLoss(floor, mergeDown(floor, 500, {.effort = 2}, {}).splats), 0.8 * matched);
}

TEST(Merge, FittingLeavesTheSplatsOfAFarBackgroundAsTheyAre) {
    Splats splats = chequeredFloor();
    for (const float x : {-40.0F, 40.0F})
        splats.items.push_back(ball(x, 15, 0.8F, x / 40));
    splats.resize(splats.size());
    const Splats merged = mergeDown(splats, 1000, {.effort = 2}, {}).splats;
    for (const float x : {-40.0F, 40.0F}) {
        const Splat found = std::ranges::min(
            merged.items, {}, [&](const Splat& each) { return std::abs(each.position[0] - x); });
        EXPECT_NEAR(found.position[0], x, 0.01);
        EXPECT_NEAR(std::exp(std::ranges::min(found.logScale)), 15, 0.1);
        EXPECT_NEAR(found.opacity, 0.8, 0.01);
        EXPECT_NEAR(found.dc[0], x / 40, 0.01);
    }
}

/// Red and black specks on the plane at `z`.
void addSpeckledSheet(Splats& splats, float z, std::uint32_t seed) {
    for (Splat speck : test::randomSplats({.count = 4000, .seed = seed}).items) {
        speck.position[2] = z;
        speck.logScale.fill(-4);
        speck.opacity = 0.9F;
        speck.dc = {speck.dc[0] > 0 ? 1.7F : -1.7F, -1.7F, -1.7F};
        splats.items.push_back(speck);
    }
}

/// Solid grey discs that close the plane at `z`.
void addWall(Splats& splats, float z) {
    for (int i = 0; i < 60 * 60; ++i) {
        const std::div_t place = std::div(i, 60);
        splats.items.push_back({.position = {static_cast<float>(place.quot) / 25 - 1.2F,
                                             static_cast<float>(place.rem) / 25 - 1.2F, z},
                                .logScale = {-3, -3, -7},
                                .opacity = 1});
    }
}

TEST(Merge, SpendsTheCountOnWhatCanBeSeen) {
    // One sheet lies in the open, and one just like it between two walls.
    Splats splats;
    addSpeckledSheet(splats, 0.2F, 1);
    addWall(splats, 0.1F);
    addSpeckledSheet(splats, 0, 2);
    addWall(splats, -0.1F);
    const auto seenPerHidden = [&](int effort) {
        const Splats merged = mergeDown(splats, 3000, {.effort = effort}, {}).splats;
        const auto countAt = [&](float z) {
            return static_cast<double>(std::ranges::count_if(
                merged.items, [&](const Splat& splat) { return std::abs(splat.position[2] - z) < 0.04; }));
        };
        return countAt(0.2F) / countAt(0);
    };
    EXPECT_LT(seenPerHidden(1), 1.2);
    EXPECT_GT(seenPerHidden(2), 2);
}

TEST(Merge, IsFittedForTheFilterThatWillDrawIt) {
    // Only the filter makes these needles visible, and one merged splat must cover what many did.
    Splats needles = test::randomSplats({.count = 4000});
    for (Splat& needle : needles.items) {
        needle.position[2] = 0;
        needle.logScale = {-3.5F, -9, -9};
    }
    const auto opacityAfter = [&](double filterWidth) {
        double sum = 0;
        for (const Splat& splat : mergeDown(needles, 100, {.filterWidth = filterWidth}, {}).splats.items)
            sum += splat.opacity;
        return sum;
    };
    EXPECT_GT(opacityAfter(0.0025), 2 * opacityAfter(0.0005));
}

TEST(Merge, GivesTheSameBitsAtAnyThreadCountAndVectorWidth) {
    const Splats splats = test::randomSplats({.count = 3000, .shDegree = 1, .maxLogScale = -4});
    const Splats first = mergeDown(splats, 2100, {}, {}).splats;
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        Job::run({.threads = 1}, [&](const Job& job) {
            const Splats again = mergeDown(splats, 2100, {}, job).splats;
            EXPECT_TRUE(again.items == first.items && again.sh == first.sh) << hwy::TargetName(target);
        });
    }
    hwy::SetSupportedTargetsForTest(0);
}

constexpr Window kWindow{.tilesAcross = 8, .tilesDown = 8};

Footprints overlappingPair() {
    return {.x = {14, 17},
            .y = {15, 16},
            .depth = {0, 1},
            .xx = {9, 6},
            .xy = {2, -1},
            .yy = {5, 8},
            .opacity = {0.7F, 0.8F},
            .colour = {{{0.9F, 0.1F}, {0.2F, 0.6F}, {0.4F, 0.3F}}}};
}

TEST(MergeRaster, DerivativesMatchFiniteDifferences) {
    Footprints two = overlappingPair();
    const Footprints wanted{
        .x = {16}, .y = {14}, .xx = {7}, .yy = {12}, .opacity = {0.9F}, .colour = {{{0.3F}, {0.8F}}}};
    Picture target, picture;
    const auto loss = [&] {
        target.draw({&wanted, 1}, kWindow);
        picture.draw({&two, 1}, kWindow);
        return lossBetween(picture, target);
    };
    Footprints by{};
    loss();
    picture.differentiate(target, {&by, 1});

    for (const std::size_t i : {0, 1}) {
        const auto slopeBy = [&](float& value) {
            constexpr float kStep = 0.05F;
            value += kStep;
            const double above = loss();
            value -= 2 * kStep;
            const double below = loss();
            value += kStep;
            return (above - below) / (2 * kStep);
        };
        const auto expectNear = [](double derived, double measured) {
            EXPECT_NEAR(derived, measured, 0.03 * std::abs(measured) + 0.005);
        };
        for (const auto column :
             {&Footprints::x, &Footprints::y, &Footprints::xx, &Footprints::xy, &Footprints::yy})
            expectNear((by.*column)[i], slopeBy((two.*column)[i]));
        expectNear(by.opacity[i] / two.opacity[i], slopeBy(two.opacity[i]));
        expectNear(by.colour[1][i], slopeBy(two.colour[1][i]));
    }
}

TEST(MergeRaster, ASplatsSensitivityIsTheSquaredChangeThatItsOpacityMakes) {
    Footprints two = overlappingPair();
    Picture before, after;
    Column sums{};
    before.draw({&two, 1}, kWindow);
    before.addSensitivities({&sums, 1});
    for (const std::size_t i : {0, 1}) {
        constexpr float kStep = 0.1F;
        before.draw({&two, 1}, kWindow);
        Footprints fainter = two;
        fainter.opacity[i] *= 1 - kStep;
        after.draw({&fainter, 1}, kWindow);
        EXPECT_NEAR(2 * lossBetween(before, after) / (kStep * kStep), sums[i], 0.03 * sums[i]) << i;
    }
}

TEST(MergeRaster, BothSidesDrawnAtOnceAreEachAsIfDrawnAlone) {
    // The splats are few, since those of one depth keep their order from either side when drawn alone.
    Cloud cloud = cloudOf(test::randomSplats({.count = 40, .shDegree = 3, .minLogScale = -2}), 0.02F);
    const FitView view = FitView::numbered(5);
    Picture front, back, alone;
    const std::span<const Footprints> footprints = cloud.project(view);
    const Window window = cloud.window();
    front.drawBothSides(footprints, window, cloud.coloursIn(view.opposite()), back);
    alone.draw(footprints, window);
    EXPECT_EQ(lossBetween(front, alone), 0);
    alone.draw(cloud.project(view.opposite()), window);
    EXPECT_GT(lossBetween(front, alone), 1);
    EXPECT_LT(lossBetween(back, alone), 1e-5);
}

TEST(Merge, TheResidualOfFlatGroundHardlyDependsOnWhichWayItFaces) {
    std::vector<double> residuals;
    for (int axis = 0; axis < 3; ++axis) {
        Splats ground = test::randomSplats({.count = 8000, .minLogScale = -5, .maxLogScale = -4});
        for (Splat& splat : ground.items) {
            splat.position[axis] = 0;
            splat.rotation = {1, 0, 0, 0};
            splat.logScale[axis] = -9;
        }
        residuals.push_back(mergeDown(ground, 2000, {.fittingShare = 0.4}, {}).residual);
    }
    EXPECT_LT(std::ranges::max(residuals), 1.2 * std::ranges::min(residuals));
}

TEST(ShareCount, AddsUpAndKeepsOneEach) {
    std::vector<MergeCurve> curves;
    for (const std::size_t count : {300, 0, 1, 700})
        curves.push_back(measureMerging(test::randomSplats({.count = count}), {}));
    EXPECT_EQ(shareCount(curves, 5000), (std::vector<std::size_t>{300, 0, 1, 700}));
    EXPECT_EQ(shareCount(curves, 1), (std::vector<std::size_t>{1, 0, 1, 1}));
    for (std::size_t total = 3; total <= 1001; ++total) {
        const auto counts = shareCount(curves, total);
        EXPECT_EQ(counts[0] + counts[1] + counts[2] + counts[3], total);
    }
}

} // namespace
} // namespace stipple
