#include "core/bake.hpp"
#include "core/covariance.hpp"
#include "core/eigen.hpp"
#include "core/sh.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>

#include <limits>

namespace stipple {
namespace {

constexpr float kFlat = -std::numeric_limits<float>::infinity();

Transform turnedAndScaled(const Vec3& scale) {
    return Transform::compose({1, 2, 3}, Quaternion::fromEulerDegrees({20, 50, -30}), scale);
}

class Bake : public testing::TestWithParam<Vec3> {};

INSTANTIATE_TEST_SUITE_P(Scales, Bake,
                         testing::Values(Vec3{1, 1, 1}, Vec3{2, 2, 2}, Vec3{-3, 3, 3}, Vec3{4, 0.2, 4},
                                         Vec3{0.5, -2, 7}, Vec3{1, 0, 1}, Vec3{0, 0, 1}));

TEST_P(Bake, GivesTheCentreShapeAndColourOfTheLiveTransform) {
    const Transform transform = turnedAndScaled(GetParam());
    const glm::dmat3 linear = toGlm(transform.linear);
    Splats before = test::randomSplats({.count = 200, .shDegree = 4});
    before.items[0].logScale = {kFlat, -3, kFlat};
    before.items[1].logScale = {kFlat, kFlat, kFlat};
    Splats after = before;
    bakeTransform(after, transform);

    for (std::size_t i = 0; i < before.size(); ++i) {
        const glm::dvec3 centre = toGlm(before.items[i].position);
        EXPECT_LT(glm::distance(glm::dvec3(toGlm(after.items[i].position)),
                                toGlm(transform.apply(toArray(centre)))),
                  2e-6);
        const glm::dmat3 wanted = linear * covarianceOf(before.items[i]) * glm::transpose(linear);
        EXPECT_LE(largestStretch(covarianceOf(after.items[i]) - wanted), 1e-5 * largestStretch(wanted));
        const glm::dvec3 view = glm::normalize(centre);
        EXPECT_LT(
            glm::distance(colourSeenAlong(before.items[i], before.shOf(i), view),
                          colourSeenAlong(after.items[i], after.shOf(i), nearestOrthogonal(linear) * view)),
            1e-6);
    }
}

TEST(BakeStretch, FlatAxesStayFlatAndThinOnesStayThin) {
    Splats splats = test::randomSplats({.count = 100});
    for (std::size_t i = 0; i < splats.size(); ++i)
        splats.items[i].logScale[2] = i % 2 ? kFlat : -30;
    bakeTransform(splats, turnedAndScaled({2, -0.5, 1}));
    for (std::size_t i = 0; i < splats.size(); ++i) {
        if (i % 2)
            EXPECT_EQ(splats.items[i].logScale[2], kFlat);
        else
            EXPECT_NEAR(splats.items[i].logScale[2], -30, 0.7);
    }
}

TEST(BakeTranslation, AFarMoveGoesIntoTheOrigin) {
    const Splats before = test::randomSplats({.count = 10});
    Splats after = before;
    bakeTransform(after, Transform::compose({6e6, 0, -5e5}));
    EXPECT_EQ(after.origin, (Vec3{6e6, 0, -5e5}));
    EXPECT_EQ(after.items, before.items);
}

TEST(ShRotation, AChangeOfAxisSignsIsExact) {
    std::array<float, 45> sh{};
    sh.fill(0.3F);
    ShRotation(glm::dmat3(1, 0, 0, 0, -1, 0, 0, 0, -1)).apply(sh);
    std::vector<int> negated;
    for (int k = 0; k < 15; ++k) {
        EXPECT_EQ(std::abs(sh[3 * k]), 0.3F);
        if (sh[3 * k] < 0)
            negated.push_back(k);
    }
    EXPECT_EQ(negated, (std::vector{0, 1, 3, 6, 8, 10, 11, 13}));
}

} // namespace
} // namespace stipple
