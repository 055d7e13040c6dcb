#include "core/covariance.hpp"

#include "core/eigen.hpp"
#include "core/rounded.hpp"

#include <limits>

namespace stipple::inline core {

glm::dmat3 scaledAxes(const Splat& splat) {
    glm::dmat3 axes = glm::mat3_cast(glm::normalize(glm::dquat(toQuat(splat.rotation))));
    for (int axis = 0; axis < 3; ++axis)
        axes[axis] *= static_cast<double>(rounded::exp(splat.logScale[axis]));
    return axes;
}

glm::dmat3 covarianceOf(const Splat& splat) {
    const glm::dmat3 axes = scaledAxes(splat);
    return axes * glm::transpose(axes);
}

void setCovariance(Splat& splat, const glm::dmat3& covariance) {
    const auto [variances, axes] = decomposeSymmetric(covariance);
    // What is left below this is the rounding error of a flat splat.
    const double negligible = 1e-15 * variances[0];
    for (int axis = 0; axis < 3; ++axis)
        splat.logScale[axis] = variances[axis] > negligible
                                   ? static_cast<float>(0.5 * std::log(variances[axis]))
                                   : -std::numeric_limits<float>::infinity();
    splat.rotation = toWxyz(glm::quat(glm::normalize(glm::quat_cast(axes))));
}

} // namespace stipple::inline core
