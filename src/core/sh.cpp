#include "core/sh.hpp"

#include <algorithm>
#include <numbers>

namespace stipple::inline core {
namespace {

/// Calls `visit(direction, weight)` so that the weighted sum is the exact integral over the sphere of any
/// polynomial up to degree 8: Gauss-Legendre in height, even steps in azimuth.
template <typename Visit>
void integrateOverSphere(const Visit& visit) {
    constexpr std::array<std::array<double, 2>, 5> kHeightsAndWeights{{
        {-0.9061798459386640, 0.2369268850561891},
        {-0.5384693101056831, 0.4786286704993665},
        {0, 0.5688888888888889},
        {0.5384693101056831, 0.4786286704993665},
        {0.9061798459386640, 0.2369268850561891},
    }};
    constexpr int kAzimuths = 9;
    constexpr double kStep = 2 * std::numbers::pi / kAzimuths;
    for (const auto& [z, weight] : kHeightsAndWeights) {
        const double radius = std::sqrt(1 - z * z);
        for (int i = 0; i < kAzimuths; ++i)
            visit(glm::dvec3(radius * std::cos(i * kStep), radius * std::sin(i * kStep), z), weight * kStep);
    }
}

} // namespace

std::array<double, kMaxShCoefficients> shBasis(const glm::dvec3& direction) {
    const double x = direction.x, y = direction.y, z = direction.z;
    const double xx = x * x, yy = y * y, zz = z * z;
    return {
        -0.4886025119029199 * y,
        0.4886025119029199 * z,
        -0.4886025119029199 * x,

        1.0925484305920792 * x * y,
        -1.0925484305920792 * y * z,
        0.31539156525252005 * (2 * zz - xx - yy),
        -1.0925484305920792 * x * z,
        0.5462742152960396 * (xx - yy),

        -0.5900435899266435 * y * (3 * xx - yy),
        2.890611442640554 * x * y * z,
        -0.4570457994644658 * y * (4 * zz - xx - yy),
        0.3731763325901154 * z * (2 * zz - 3 * xx - 3 * yy),
        -0.4570457994644658 * x * (4 * zz - xx - yy),
        1.445305721320277 * z * (xx - yy),
        -0.5900435899266435 * x * (xx - 3 * yy),

        2.5033429417967046 * x * y * (xx - yy),
        -1.7701307697799304 * y * z * (3 * xx - yy),
        0.9461746957575601 * x * y * (7 * zz - 1),
        -0.6690465435572892 * y * z * (7 * zz - 3),
        0.10578554691520431 * (zz * (35 * zz - 30) + 3),
        -0.6690465435572892 * x * z * (7 * zz - 3),
        0.47308734787878004 * (xx - yy) * (7 * zz - 1),
        -1.7701307697799304 * x * z * (xx - 3 * yy),
        0.6258357354491761 * (xx * (xx - 3 * yy) - yy * (3 * xx - yy)),
    };
}

glm::dvec3 colourSeenAlong(const Splat& splat, std::span<const float> sh, const glm::dvec3& direction) {
    const auto basis = shBasis(direction);
    glm::dvec3 colour = 0.5 + static_cast<double>(kShDc) * glm::dvec3(toGlm(splat.dc));
    for (std::size_t k = 0; 3 * k < sh.size(); ++k)
        colour += basis[k] * glm::dvec3(sh[3 * k], sh[3 * k + 1], sh[3 * k + 2]);
    return colour;
}

// The basis is orthonormal, so each weight is the inner product of a turned function with an unturned one.
ShRotation::ShRotation(const glm::dmat3& orthogonal) {
    std::array<std::array<double, kMaxShCoefficients>, kMaxShCoefficients> products{};
    integrateOverSphere([&](const glm::dvec3& direction, double weight) {
        const auto before = shBasis(direction);
        const auto after = shBasis(orthogonal * direction);
        for (std::size_t to = 0; to < kMaxShCoefficients; ++to)
            for (std::size_t from = 0; from < kMaxShCoefficients; ++from)
                products[to][from] += weight * after[to] * before[from];
    });
    for (std::size_t to = 0; to < kMaxShCoefficients; ++to) {
        for (std::size_t from = 0; from < kMaxShCoefficients; ++from) {
            if (std::abs(products[to][from]) < 1e-12)
                continue;
            weights_[to][from] = static_cast<float>(products[to][from]);
            diagonal_ &= to == from;
        }
    }
}

void ShRotation::apply(std::span<float> sh) const {
    if (diagonal_) {
        for (std::size_t k = 0; 3 * k < sh.size(); ++k)
            for (std::size_t channel = 0; channel < 3; ++channel)
                sh[3 * k + channel] *= weights_[k][k];
        return;
    }
    // The spare value lets each colour be read as one vector of four.
    std::array<float, 3 * kMaxShCoefficients + 1> before{};
    std::ranges::copy(sh, before.begin());
    for (int band = 1; 3 * shCoefficientCount(band) <= sh.size(); ++band) {
        const std::size_t first = shCoefficientCount(band - 1);
        const std::size_t end = shCoefficientCount(band);
        for (std::size_t to = first; to < end; ++to) {
            std::array<float, 4> sum{};
            for (std::size_t from = first; from < end; ++from)
                for (std::size_t lane = 0; lane < 4; ++lane)
                    sum[lane] += weights_[to][from] * before[3 * from + lane];
            std::copy_n(sum.begin(), 3, &sh[3 * to]);
        }
    }
}

} // namespace stipple::inline core
