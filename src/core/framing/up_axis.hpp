#pragma once

#include "core/framing/directions.hpp"

namespace stipple::inline core {

/// A prior is a reason, other than the splats, to think that a direction is up. Its weight is in log odds.
struct UpPrior {
    glm::dvec3 up;
    double weight;
};

struct UpEstimate {
    glm::dvec3 up;
    bool isSure = false;

    /// If `up` is a coordinate axis, floors and walls may tell of a slight tilt from it. `levelled` includes
    /// that tilt.
    glm::dvec3 levelled = up;
};

/// If the splats tell nothing, the answer is the weightiest prior. There must be one.
UpEstimate estimateUp(const Survey& survey, const Directions& directions, std::span<const UpPrior> priors);

} // namespace stipple::inline core
