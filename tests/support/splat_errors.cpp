#include "support/splat_errors.hpp"

#include "core/splat_arrays.hpp"

#include <cmath>

namespace stipple::test {
namespace {

/// Equal infinities do not differ, and NaN differs from everything.
double gap(std::span<const float> a, std::span<const float> b, float sign = 1) {
    double largest = 0;
    for (std::size_t i = 0; i < a.size(); ++i)
        if (const double difference = std::abs(a[i] - sign * b[i]); a[i] != sign * b[i])
            largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
    return largest;
}

double distance(const Splats& a, std::size_t i, const Splats& b, std::size_t j) {
    double largest = 0;
    for (int axis = 0; axis < 3; ++axis)
        largest = std::max(largest, std::abs(a.origin[axis] - b.origin[axis] + a.items[i].position[axis] -
                                             b.items[j].position[axis]));
    return largest;
}

} // namespace

testing::AssertionResult sameSplats(const Splats& actual, const Splats& expected,
                                    const Tolerance& tolerance) {
    if (actual.size() != expected.size() || actual.shDegree != expected.shDegree)
        return testing::AssertionFailure()
               << actual.size() << " splats of degree " << actual.shDegree << ", not " << expected.size()
               << " of degree " << expected.shDegree;
    for (std::size_t i = 0; i < actual.size(); ++i) {
        const Splat& a = actual.items[i];
        const Splat& b = expected.items[i];
        for (const auto& [name, error, allowed] :
             {std::tuple("position", distance(actual, i, expected, i), tolerance.position),
              std::tuple("log scale", gap(a.logScale, b.logScale), tolerance.logScale),
              std::tuple("rotation", std::min(gap(a.rotation, b.rotation), gap(a.rotation, b.rotation, -1)),
                         tolerance.rotation),
              std::tuple("opacity", gap({&a.opacity, 1}, {&b.opacity, 1}), tolerance.opacity),
              std::tuple("dc", gap(a.dc, b.dc), tolerance.dc),
              std::tuple("SH", gap(actual.shOf(i), expected.shOf(i)), tolerance.sh)})
            if (!(error <= allowed))
                return testing::AssertionFailure()
                       << "splat " << i << " is off by " << error << " in " << name;
    }
    return testing::AssertionSuccess();
}

Splats inOrderOf(const Splats& splats, const Splats& order) {
    std::vector<std::uint32_t> nearest(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
        double least = INFINITY;
        for (std::uint32_t j = 0; j < splats.size(); ++j) {
            if (const double away =
                    distance(order, i, splats, j) + 0.01 * gap(order.items[i].dc, splats.items[j].dc);
                away < least) {
                least = away;
                nearest[i] = j;
            }
        }
    }
    return gatherSplats(splats, nearest);
}

} // namespace stipple::test
