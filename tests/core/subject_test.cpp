#include "core/framing/subject.hpp"

#include <gtest/gtest.h>

namespace stipple {
namespace {

TEST(Subject, HoldsANeckThatEndsButNotABackgroundThatGoesOn) {
    // A dense body of radius 1, and a thin line out of it.
    const auto withLine = [](int length) {
        PointSample centres;
        for (int i = -1000; i <= 1000; ++i)
            centres.emplace_back(i / 1000.0, 0, 0);
        for (int i = 0; i <= 20 * length; ++i)
            centres.emplace_back(0, i / 20.0, 0);
        return std::ranges::max(coordinatesAlong(pointsIn(subjectOf(centres), centres), 1));
    };
    EXPECT_EQ(withLine(3), 3);
    EXPECT_LT(withLine(10), 2);
}

} // namespace
} // namespace stipple
