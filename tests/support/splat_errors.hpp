#pragma once

#include <stipple/splats.hpp>

#include <gtest/gtest.h>

namespace stipple::test {

/// The largest difference allowed in each kind of value. A quaternion and its negative are the same.
struct Tolerance {
    double position = 1e-5;
    double logScale = 1e-5;
    double rotation = 1e-5;
    double opacity = 1e-5;
    double dc = 1e-5;
    double sh = 1e-5;
};

/// For EXPECT_TRUE: the same count and degree, and the same splats in the same order. Origins are added.
testing::AssertionResult sameSplats(const Splats& actual, const Splats& expected,
                                    const Tolerance& tolerance = {});

/// For each of `order`, the splat of `splats` that is nearest, by its centre and a little by its colour.
/// Quadratic.
Splats inOrderOf(const Splats& splats, const Splats& order);

} // namespace stipple::test
