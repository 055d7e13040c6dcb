#pragma once

#include "core/math.hpp"

namespace stipple::inline core {

/// `matrix = vectors * diag(values) * transpose(vectors)`.
struct SymmetricEigen {
    glm::dvec3 values;  ///< Largest first.
    glm::dmat3 vectors; ///< A rotation, never a mirror; column i goes with value i.
};

SymmetricEigen decomposeSymmetric(const glm::dmat3& matrix);

/// Returns the orthogonal factor of the polar decomposition: the rotation, or mirror, nearest to `matrix`. It
/// is defined for singular matrices too.
glm::dmat3 nearestOrthogonal(const glm::dmat3& matrix);

/// Returns the most that `matrix` lengthens any vector.
double largestStretch(const glm::dmat3& matrix);

} // namespace stipple::inline core
