#include "core/subject.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>

namespace stipple {
namespace {

/// A pillar on a wide ground, or with `ground` false the pillar alone, standing toward `up`.
std::vector<Vec3> pillar(const Vec3& up, bool ground = true) {
    const glm::dvec3 sky = toGlm(up);
    const glm::dvec3 east(1, 0, 0);
    std::vector<Vec3> centres;
    for (const Splat& splat : test::randomSplats({.count = 4000}).items) {
        const glm::dvec3 p = toGlm(splat.position);
        const glm::dvec3 q = ground && centres.size() % 2 ? p * glm::dvec3(1, 0.01, 1)
                                                          : 0.2 * p + glm::dvec3(0, 0.5 + 0.3 * p.y, 0);
        centres.push_back(toArray(q.x * east + q.y * sky + q.z * glm::cross(east, sky)));
    }
    return centres;
}

TEST(Subject, HoldsANeckThatEndsButNotABackgroundThatGoesOn) {
    // A dense body of radius 1, and a thin line out of it.
    const auto withLine = [](int length) {
        std::vector<Vec3> centres;
        for (int i = -1000; i <= 1000; ++i)
            centres.push_back({i / 1000.0, 0, 0});
        for (int i = 0; i <= 20 * length; ++i)
            centres.push_back({0, i / 20.0, 0});
        return sortedAlong(subjectOf(centres), 1).back();
    };
    EXPECT_EQ(withLine(3), 3);
    EXPECT_LT(withLine(10), 2);
}

TEST(EstimateUp, FindsTheGround) {
    for (const Vec3& up : {Vec3{0, 1, 0}, Vec3{0, -1, 0}, Vec3{0, 0, 1}, Vec3{0, 0, -1}})
        EXPECT_EQ(estimateUp(pillar(up), {}), up);
}

TEST(EstimateUp, WithoutAGroundGoesByTheFileOrElseByHabit) {
    const std::vector<Vec3> centres = pillar({0, 1, 0}, false);
    EXPECT_EQ(estimateUp(centres, {}), (Vec3{0, -1, 0}));
    EXPECT_EQ(estimateUp(centres, Vec3{0, 0, 1}), (Vec3{0, 0, 1}));
    EXPECT_EQ(estimateUp({}, {}), (Vec3{0, -1, 0}));
}

TEST(EstimateUp, TheFrontOfABoxIsNoGround) {
    std::vector<Vec3> centres;
    for (const Splat& splat : test::randomSplats({.count = 4000}).items) {
        const auto [x, y, z] = splat.position;
        centres.push_back({x, y, 0.01 * z + (centres.size() % 5 < 3 ? 0.3 : -0.3)});
    }
    EXPECT_EQ(estimateUp(centres, {}), (Vec3{0, -1, 0}));
}

TEST(EstimateUp, TheGroundCorrectsTheSignThatAFileGives) {
    EXPECT_EQ(estimateUp(pillar({0, 0, -1}), Vec3{0, 0, 1}), (Vec3{0, 0, -1}));
}

} // namespace
} // namespace stipple
