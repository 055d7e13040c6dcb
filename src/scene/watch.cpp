#include "scene/watch.hpp"

#include <algorithm>

namespace stipple::inline scene {

std::vector<Camera> camerasOf(std::span<const Eye> eyes) {
    std::vector<Camera> cameras;
    for (const Eye& eye : eyes)
        cameras.push_back(eye.camera);
    return cameras;
}

double distanceBetween(const Vec3& point, const Bounds& box) {
    return glm::distance(toGlm(point), glm::max(toGlm(box.min), glm::min(toGlm(box.max), toGlm(point))));
}

Sight::Sight(std::span<const Camera> cameras) : origin_(toGlm(cameras.front().position)) {
    for (const Camera& camera : cameras)
        frusta_.emplace_back(camera, origin_, 0);
}

bool Sight::reaches(const Bounds& box) const {
    const glm::dvec3 half = (toGlm(box.max) - toGlm(box.min)) / 2.0;
    const glm::dvec3 centre = toGlm(box.min) + half - origin_;
    return std::ranges::any_of(frusta_, [&](const Frustum& frustum) {
        // A quarter more, for the splats at its edge.
        return std::ranges::all_of(frustum.sides, [&](const Frustum::Side& side) {
            return glm::dot(side.normal, centre) + side.offset >= -1.25 * glm::length(half);
        });
    });
}

} // namespace stipple::inline scene
