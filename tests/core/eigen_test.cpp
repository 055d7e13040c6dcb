#include "core/covariance.hpp"
#include "core/eigen.hpp"
#include "support/random_splats.hpp"

#include <gtest/gtest.h>

#include <limits>

namespace stipple {
namespace {

double distance(const glm::dmat3& a, const glm::dmat3& b) {
    return glm::length(a[0] - b[0]) + glm::length(a[1] - b[1]) + glm::length(a[2] - b[2]);
}

TEST(Covariance, SurvivesDecomposition) {
    for (const Splat& splat : test::randomSplats({.minLogScale = -9, .maxLogScale = 0}).items) {
        Splat rebuilt;
        setCovariance(rebuilt, covarianceOf(splat));
        EXPECT_LT(distance(covarianceOf(rebuilt), covarianceOf(splat)),
                  1e-5 * std::exp(2 * rebuilt.logScale[0]));
        EXPECT_GE(rebuilt.logScale[0], rebuilt.logScale[1]);
        EXPECT_GE(rebuilt.logScale[1], rebuilt.logScale[2]);
    }
}

TEST(Covariance, FlatSplatsStayFlat) {
    for (Splat splat : test::randomSplats({}).items) {
        splat.logScale[1] = -std::numeric_limits<float>::infinity();
        setCovariance(splat, covarianceOf(splat));
        EXPECT_TRUE(std::isfinite(splat.logScale[1]));
        EXPECT_EQ(splat.logScale[2], -std::numeric_limits<float>::infinity());
    }
}

TEST(NearestOrthogonal, UndoesScaleAndKeepsMirrors) {
    const Quaternion turn = Quaternion::fromEulerDegrees({20, 50, -30});
    const auto linear = [&](const Vec3& scale) { return toGlm(Transform::compose({}, turn, scale).linear); };
    EXPECT_LT(distance(nearestOrthogonal(linear({4, 0.2, 4})), linear({1, 1, 1})), 1e-9);
    EXPECT_LT(distance(nearestOrthogonal(linear({-3, 0.5, 2})), linear({-1, 1, 1})), 1e-9);
    EXPECT_LT(distance(nearestOrthogonal(linear({2, 0, 3})), linear({1, 1, 1})), 1e-9);
    EXPECT_NEAR(largestStretch(linear({-3, 0.5, 2})), 3, 1e-12);
}

} // namespace
} // namespace stipple
