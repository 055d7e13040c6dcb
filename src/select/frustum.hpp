#pragma once

#include "core/math.hpp"

#include <stipple/camera.hpp>

#include <array>
#include <span>
#include <vector>

namespace stipple::inline select {

/// A frustum bounds where the centre of a splat must lie for the splat to touch a camera's picture.
struct Frustum {
    /// `origin` is the point that positions are taken from. The screen-space filter reaches `filterPixels`.
    Frustum(const Camera& camera, const glm::dvec3& origin, double filterPixels);

    /// A splat that is visible up to `reach` from its centre c may be seen only if, for every side,
    /// dot(normal, c) + offset + reach * reachFactor is positive. Normals have unit length.
    struct Side {
        glm::dvec3 normal;
        double offset;
        double reachFactor;
    };

    /// The near plane comes first, then left, right, top and bottom.
    std::array<Side, 5> sides;
};

/// Holds the centres of some splats, none of which is visible beyond `reach` from its own.
struct Ball {
    glm::dvec3 centre{0};
    float radius = 0;
    float reach = 0;
};

enum class Overlap { none, some, all };

/// The frusta of a view's eyes. Balls are relative to `origin`.
class Frusta {
public:
    Frusta(std::span<const Camera> cameras, const glm::dvec3& origin, double filterPixels);

    /// Returns the most that any eye may see of the ball.
    Overlap overlapOf(const Ball& ball) const;

    const glm::dvec3& origin() const { return origin_; }
    std::span<const Frustum> eyes() const { return eyes_; }

private:
    glm::dvec3 origin_;
    std::vector<Frustum> eyes_;
};

} // namespace stipple::inline select
