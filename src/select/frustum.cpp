#include "select/frustum.hpp"

#include "core/camera.hpp"

#include <algorithm>

namespace stipple::inline select {
namespace {

Overlap overlapWith(const Frustum& frustum, const Ball& ball) {
    Overlap overlap = Overlap::all;
    for (const Frustum::Side& side : frustum.sides) {
        const double inside =
            glm::dot(side.normal, ball.centre) + side.offset + ball.reach * side.reachFactor;
        if (inside < -ball.radius)
            return Overlap::none;
        if (inside < ball.radius)
            overlap = Overlap::some;
    }
    return overlap;
}

} // namespace

// The test is the same as in render/passes/chunk_view.glsl, which gives the reasons.
Frustum::Frustum(const Camera& camera, const glm::dvec3& origin, double filterPixels) {
    const Lens lens = lensOf(camera);
    const glm::dvec2 first = (-filterPixels - lens.centre) / lens.focal;
    const glm::dvec2 last = (lens.size + filterPixels - lens.centre) / lens.focal;
    const glm::dvec2 slope = glm::max(glm::abs(lens.leastSlope), glm::abs(lens.greatestSlope));
    const bool orthographic = camera.projection == Projection::orthographic;
    const glm::dvec2 factor = orthographic ? glm::dvec2(1) : glm::sqrt(1.0 + slope * slope);

    const glm::dmat3 normalToWorld = glm::transpose(worldToCamera(camera));
    const auto side = [&](const glm::dvec3& normal, double offset, double reachFactor) {
        const glm::dvec3 turned = normalToWorld * normal;
        const double length = glm::length(turned);
        return Side{turned / length, (offset + glm::dot(turned, origin - toGlm(camera.position))) / length,
                    reachFactor / length};
    };
    const auto edge = [&](const glm::dvec2& inward, double place, double reachFactor) {
        return orthographic ? side({inward, 0}, place, reachFactor) : side({inward, place}, 0, reachFactor);
    };
    sides = {side({0, 0, 1}, -0.999 * camera.nearPlane, 0), edge({1, 0}, -first.x, factor.x),
             edge({-1, 0}, last.x, factor.x), edge({0, 1}, -first.y, factor.y),
             edge({0, -1}, last.y, factor.y)};
}

Frusta::Frusta(std::span<const Camera> cameras, const glm::dvec3& origin, double filterPixels)
    : origin_(origin) {
    for (const Camera& camera : cameras)
        eyes_.emplace_back(camera, origin, filterPixels);
}

Overlap Frusta::overlapOf(const Ball& ball) const {
    Overlap overlap = Overlap::none;
    for (const Frustum& frustum : eyes_)
        overlap = std::max(overlap, overlapWith(frustum, ball));
    return overlap;
}

} // namespace stipple::inline select
