// Cyclic Jacobi rotations (Golub and Van Loan, Matrix Computations, 8.5). Slower than the closed form, but
// accurate for the tiny eigenvalues of flat splats and for repeated ones.

#include "core/eigen.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline core {
namespace {

constexpr int kMaxSweeps = 16;

/// Zeroes element (P, Q) of `a`. Returns false if it was negligible already.
template <int P, int Q>
bool annihilate(glm::dmat3& a, glm::dmat3& vectors) {
    constexpr int kOther = 3 - P - Q;
    const double offDiagonal = a[P][Q];
    if (offDiagonal * offDiagonal <= 1e-26 * std::abs(a[P][P] * a[Q][Q]))
        return false;
    const double gap = a[Q][Q] - a[P][P];
    const double tangent =
        2 * offDiagonal / (gap + std::copysign(std::sqrt(gap * gap + 4 * offDiagonal * offDiagonal), gap));
    const double cosine = 1 / std::sqrt(tangent * tangent + 1);
    const double sine = tangent * cosine;

    a[P][P] -= tangent * offDiagonal;
    a[Q][Q] += tangent * offDiagonal;
    a[P][Q] = a[Q][P] = 0;
    const double withP = a[kOther][P];
    const double withQ = a[kOther][Q];
    a[kOther][P] = a[P][kOther] = cosine * withP - sine * withQ;
    a[kOther][Q] = a[Q][kOther] = sine * withP + cosine * withQ;

    const glm::dvec3 columnP = vectors[P];
    vectors[P] = cosine * columnP - sine * vectors[Q];
    vectors[Q] = sine * columnP + cosine * vectors[Q];
    return true;
}

/// Returns the normalised part of `wanted` that is perpendicular to the unit vector `axis`, or any
/// perpendicular unit vector if that part is negligible.
glm::dvec3 perpendicularPart(const glm::dvec3& wanted, const glm::dvec3& axis, double negligible) {
    const glm::dvec3 part = wanted - glm::dot(wanted, axis) * axis;
    if (glm::length(part) > negligible)
        return glm::normalize(part);
    return glm::normalize(
        glm::cross(axis, std::abs(axis.x) < 0.5 ? glm::dvec3(1, 0, 0) : glm::dvec3(0, 1, 0)));
}

} // namespace

SymmetricEigen decomposeSymmetric(const glm::dmat3& matrix) {
    glm::dmat3 a = matrix;
    glm::dmat3 vectors(1);
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
        bool turned = annihilate<0, 1>(a, vectors);
        turned |= annihilate<0, 2>(a, vectors);
        turned |= annihilate<1, 2>(a, vectors);
        if (!turned)
            break;
    }
    glm::dvec3 values(a[0][0], a[1][1], a[2][2]);
    for (const auto& [i, j] : {std::pair{0, 1}, {1, 2}, {0, 1}}) {
        if (values[i] < values[j]) {
            std::swap(values[i], values[j]);
            std::swap(vectors[i], vectors[j]);
            vectors[j] = -vectors[j];
        }
    }
    return {values, vectors};
}

glm::dmat3 nearestOrthogonal(const glm::dmat3& matrix) {
    const glm::dmat3 right = decomposeSymmetric(glm::transpose(matrix) * matrix).vectors;
    const glm::dmat3 stretched = matrix * right;
    const double stretch = glm::length(stretched[0]);
    if (!(stretch > 0))
        return glm::dmat3(1);
    glm::dmat3 left;
    left[0] = stretched[0] / stretch;
    left[1] = perpendicularPart(stretched[1], left[0], 1e-12 * stretch);
    left[2] = glm::cross(left[0], left[1]);
    if (glm::dot(left[2], stretched[2]) < -1e-12 * stretch)
        left[2] = -left[2];
    return left * glm::transpose(right);
}

double largestStretch(const glm::dmat3& matrix) {
    return std::sqrt(std::max(0.0, decomposeSymmetric(glm::transpose(matrix) * matrix).values[0]));
}

} // namespace stipple::inline core
