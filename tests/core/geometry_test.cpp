#include <stipple/geometry.hpp>

#include <gtest/gtest.h>

namespace stipple::test {
namespace {

void expectNear(const Transform& a, const Transform& b) {
    EXPECT_EQ(a.translation, b.translation);
    for (int row = 0; row < 3; ++row)
        for (int column = 0; column < 3; ++column)
            EXPECT_NEAR(a.linear[row][column], b.linear[row][column], 1e-12);
}

TEST(Transform, ComesApartUnlessItShearsOrFlattens) {
    const Quaternion turn = Quaternion::fromEulerDegrees({20, 170, -30});
    for (const Vec3& scale : {Vec3{1, 1, 1}, {2, -0.5, 1e-6}, {-1, -2, 3}}) {
        const Transform whole = Transform::compose({6e6, 2, 3}, turn, scale);
        const Transform::Parts parts = whole.decompose().value();
        expectNear(Transform::compose(parts.translation, parts.rotation, parts.scale), whole);
    }
    EXPECT_FALSE((Transform::compose({}, {}, {1, 2, 1}) * Transform::compose({}, turn)).decompose());
    EXPECT_FALSE(Transform::compose({}, turn, {1, 0, 1}).decompose());
}

TEST(Alignment, IsFoundInATransformThatOneMade) {
    for (const Alignment& made : {Alignment{}, {{1, 2, 3}, -135, 0.5}, {{}, 270, -2}})
        expectNear(Alignment::of(made.toTransform()).value().toTransform(), made.toTransform());
    EXPECT_NEAR(Alignment::of(Alignment{.yawDegrees = 270}.toTransform()).value().yawDegrees, -90, 1e-12);
    EXPECT_FALSE(Alignment::of(Transform::compose({}, Quaternion::fromEulerDegrees({1, 0, 0}))));
    EXPECT_FALSE(Alignment::of(Transform::compose({}, {}, {1, 2, 1})));
    EXPECT_FALSE(Alignment::of(Transform::compose({}, {}, {0, 0, 0})));
}

} // namespace
} // namespace stipple::test
