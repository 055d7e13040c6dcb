#include "core/framing/surfel.hpp"

#include "core/eigen.hpp"

#include <functional>

namespace stipple::inline core {

Surfel surfelOf(const Splat& splat, double thinning) {
    constexpr float kLargestLogScale = 30;
    std::array order{0, 1, 2};
    std::ranges::stable_sort(order, {}, [&](int axis) { return splat.logScale[axis]; });
    const glm::mat3 axes = glm::mat3_cast(toQuat(splat.rotation));
    const glm::vec3 logScales(splat.logScale[order[0]], splat.logScale[order[1]], splat.logScale[order[2]]);
    const glm::vec3 color = glm::clamp(0.5F + kShDc * toGlm(splat.dc), 0.0F, 1.0F);
    return {toGlm(splat.position),
            axes[order[0]],
            axes[order[2]],
            glm::vec3(glm::exp(glm::dvec3(glm::min(logScales, kLargestLogScale)))) /
                static_cast<float>(std::sqrt(thinning)),
            std::min(splat.opacity, 1.0F),
            (color.r + color.g + color.b) / 3};
}

std::vector<Surfel> visibleOf(std::span<const Surfel> surfels) {
    constexpr float kFaintest = 0.05F;
    std::vector<Surfel> visible;
    std::ranges::copy_if(surfels, std::back_inserter(visible),
                         [](const Surfel& surfel) { return surfel.opacity >= kFaintest; });
    return visible.empty() ? std::vector(surfels.begin(), surfels.end()) : visible;
}

void transformSurfels(std::span<Surfel> surfels, const Transform& transform) {
    const glm::dmat3 linear = toGlm(transform.linear);
    const glm::mat3 turn = nearestOrthogonal(linear);
    const auto stretch = static_cast<float>(largestStretch(linear));
    for (Surfel& surfel : surfels) {
        surfel.position = linear * surfel.position + toGlm(transform.translation);
        surfel.normal = turn * surfel.normal;
        surfel.tangent = turn * surfel.tangent;
        surfel.scales = glm::min(surfel.scales * stretch, 1e18F);
    }
}

PointSample positionsOf(std::span<const Surfel> surfels) {
    PointSample points(surfels.size());
    std::ranges::transform(surfels, points.begin(), &Surfel::position);
    return points;
}

double typicalReachOf(std::span<const Surfel> surfels) {
    constexpr double kVisibleSigmas = 3.33;
    return surfels.empty()
               ? 0
               : kVisibleSigmas * medianOf(surfels, [](const Surfel& surfel) { return surfel.scales.z; });
}

Survey::Survey(std::span<const Surfel> surfels) {
    const Sphere sphere = subjectOf(positionsOf(surfels));
    centre = toGlm(sphere.centre);
    for (Surfel surfel : surfels) {
        surfel.position -= centre;
        (glm::length(surfel.position) > sphere.radius ? background : subject).push_back(surfel);
    }
    size = std::max(medianOf(subject, std::mem_fn(&Surfel::size)), 1e-30);
    length = std::max(medianOf(subject, [](const Surfel& surfel) { return surfel.scales.z; }), 1e-30);
}

glm::dmat3 levelFrameOf(const glm::dvec3& up) {
    const glm::dvec3 axis = std::abs(up.x) < 0.8 ? glm::dvec3(1, 0, 0) : glm::dvec3(0, 1, 0);
    const glm::dvec3 east = glm::normalize(axis - glm::dot(axis, up) * up);
    return {east, glm::cross(up, east), up};
}

} // namespace stipple::inline core
