#pragma once

#include "core/framing/surfel.hpp"

// Trained splats lie flat on floors and walls, and stretch along posts, stems and edges. So their axes crowd
// around the vertical and the horizon.

namespace stipple::inline core {

/// The normals of a subject's discs, and the tangents of its needles. Neither has a sign.
class Directions {
public:
    enum Kind { normals, tangents };

    explicit Directions(const Survey& survey);

    /// These return how much denser than by chance the directions of a kind are along `axis`, and at right
    /// angles to it.
    double densityAlong(Kind kind, const glm::dvec3& axis, double degrees = 10) const;
    double densityAcross(Kind kind, const glm::dvec3& axis) const;

    /// Returns the few axes around which the directions crowd most.
    std::vector<glm::dvec3> modes() const;

private:
    glm::dvec3 refined(glm::dvec3 axis) const;

    /// Each direction has its weight in w. Those of one kind add up to less than 1.
    std::array<std::vector<glm::vec4>, 2> directions_;
};

/// Returns the normal of the plane that holds most centres, if that is a fair share of them.
std::optional<glm::dvec3> dominantPlaneOf(const Survey& survey);

} // namespace stipple::inline core
