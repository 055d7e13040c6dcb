#pragma once

#include "core/curve_order.hpp"

#include <stipple/splats.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace stipple::inline cooking {

/// The matrix is symmetric, so six values hold it.
struct Covariance {
    float xx, yy, zz, xy, xz, yz;
};

/// A shape is what every stage of a merge needs to know of a splat's extent. Sizes are clamped, so they are
/// safe to square.
struct Shape {
    std::uint32_t splat;
    Covariance covariance;

    /// The blur is the variance that a renderer's pixel filter adds, in scene units, from a distance that
    /// suits the splats nearby. Trainers count on it: many a splat is a needle that only the filter makes
    /// visible.
    float blur;

    /// The area comes from seenArea().
    float area;

    /// Importance is how much the picture would suffer if the splat changed, as a length: above 0, and in
    /// proportion to its width and not its area, since captures have small splats where they are looked at
    /// from close by.
    float importance;
};

/// A drift is how a splat of a clip differs from one that stands still in the middle of its cohort's period.
struct Drift {
    /// The splat moves this far in the time that it typically shows for.
    float x = 0, y = 0, z = 0;

    /// The phase is when the splat shows best, in units of that time.
    float phase = 0;
};

/// Returns the shapes of all splats, ordered so that neighbours in the list are mostly neighbours in space.
/// `filterWidth` is as in MergeOptions.
std::vector<Shape> shapesOf(const Splats& splats, double filterWidth = 0);

/// The result is in proportion to the root mean square, over all directions, of the area that a blurred splat
/// covers.
double seenArea(const glm::dvec3& variances, double blur);

glm::dvec3 variancesOf(const Splat& splat);

/// Returns the log of the width of a round disc with the splat's area. It is always finite.
float logSizeOf(const Splat& splat);

} // namespace stipple::inline cooking
