#include "select/tier_choice.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>

namespace stipple {
namespace {

constexpr std::array<TierFacts, 4> kTiers{
    {{5, 80'000, 0.0001}, {15, 20'000, 0.0004}, {200, 5000, 0}, {HUGE_VAL, 1250, 0.0064}}};

TEST(TierChoice, GoingFinerTakesATenthOfTheDistanceOrFiveUnits) {
    EXPECT_EQ(tierByDistance(kTiers, 15, {}), 1);
    EXPECT_EQ(tierByDistance(kTiers, 15.01, 1), 2);
    EXPECT_EQ(tierByDistance(kTiers, 13.6, 2), 2);
    EXPECT_EQ(tierByDistance(kTiers, 13.4, 2), 1);
    EXPECT_EQ(tierByDistance(kTiers, 195.1, 3), 3);
    EXPECT_EQ(tierByDistance(kTiers, 194.9, 3), 2);
    EXPECT_EQ(tierByDistance(kTiers, 1, 3), 0);
}

TEST(TierChoice, OverdrawCountsASplatAsAPixelAtMost) {
    EXPECT_DOUBLE_EQ(overdrawOf(kTiers[0], {.radius = 2, .pixelsPerUnit = 10}),
                     80'000 * 0.31 / (400 * std::numbers::pi));
    EXPECT_DOUBLE_EQ(overdrawOf(kTiers[0], {.radius = 2, .pixelsPerUnit = 1000}),
                     80'000 / (4e6 * std::numbers::pi));
    EXPECT_EQ(overdrawOf(kTiers[0], {.radius = 2, .pixelsPerUnit = HUGE_VAL}), 0);
}

TEST(TierChoice, TheClampOnlyCoarsensAndStopsAtATierWithoutTheStatistic) {
    EXPECT_EQ(clampedByOverdraw(kTiers, 0, {.radius = 2, .pixelsPerUnit = 10}, 12), 1);
    EXPECT_EQ(clampedByOverdraw(kTiers, 0, {.radius = 2, .pixelsPerUnit = 0.1}, 12), 2);
    EXPECT_EQ(clampedByOverdraw(kTiers, 3, {.radius = 2, .pixelsPerUnit = 1000}, 12), 3);
    EXPECT_EQ(clampedByOverdraw(kTiers, 0, {.radius = 2, .pixelsPerUnit = 0.1}, 0), 0);
}

TEST(TierChoice, TheClampLetsGoOnlyWellBelowItsLimit) {
    const Sighting sighting{.radius = 2, .pixelsPerUnit = 10};
    const double overdraw = overdrawOf(kTiers[0], sighting);
    EXPECT_EQ(clampedByOverdraw(kTiers, 0, sighting, 1.05 * overdraw, 0), 0);
    EXPECT_EQ(clampedByOverdraw(kTiers, 0, sighting, 1.05 * overdraw, 1), 1);
    EXPECT_EQ(clampedByOverdraw(kTiers, 0, sighting, 1.15 * overdraw, 1), 0);
}

TEST(TierChoice, TheNearestCoarserTierStandsInBeforeAnyFiner) {
    EXPECT_EQ(bestResident(1, 0b1011), 1);
    EXPECT_EQ(bestResident(1, 0b11001), 3);
    EXPECT_EQ(bestResident(3, 0b00011), 1);
    EXPECT_EQ(bestResident(1, 0b11001, 0), 0);
    EXPECT_EQ(bestResident(1, 0b11011, 0), 1);
    EXPECT_EQ(bestResident(1, 0b11001, 4), 3);
}

} // namespace
} // namespace stipple
