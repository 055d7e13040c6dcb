#pragma once

#include "core/math.hpp"

#include <stipple/splats.hpp>

#include <span>

namespace stipple::inline core {

inline constexpr std::size_t kMaxShCoefficients = shCoefficientCount(kMaxShDegree);

/// Returns the real spherical harmonics above band 0, with the signs that trainers use. `direction` has unit
/// length.
std::array<double, kMaxShCoefficients> shBasis(const glm::dvec3& direction);

/// Returns the colour of a splat seen along the unit vector from the camera to it, before it is clamped at 0.
glm::dvec3 colourSeenAlong(const Splat& splat, std::span<const float> sh, const glm::dvec3& direction);

/// Turns SH so that what was seen along `d` is seen along `orthogonal * d`. Mirrors are allowed, and a change
/// of axis signs is exact.
class ShRotation {
public:
    explicit ShRotation(const glm::dmat3& orthogonal);

    /// `sh` is one splat's, of any degree, laid out as in Splats.
    void apply(std::span<float> sh) const;

private:
    /// Only the blocks on the diagonal, one per band, are used.
    std::array<std::array<float, kMaxShCoefficients>, kMaxShCoefficients> weights_{};
    bool diagonal_ = true;
};

} // namespace stipple::inline core
