#include "cook/merge/shapes.hpp"

#include "core/rounded.hpp"

#include <algorithm>

namespace stipple::inline cooking {
namespace {

constexpr float kMaxLogScale = 20;

/// The blur is guessed to be this share of the typical size among about this many neighbours.
constexpr float kBlurShare = 0.27F;
constexpr std::size_t kBlurNeighbours = 2048;

float safeLogScale(float logScale) {
    return std::min(std::max(logScale, -kMaxLogScale), kMaxLogScale);
}

Shape shapeOf(const Splat& splat, std::uint32_t index, float blur) {
    const glm::dvec3 variances = variancesOf(splat);
    const glm::mat3 rows = glm::transpose(glm::mat3_cast(toQuat(splat.rotation)));
    const auto element = [&](int i, int j) { return glm::dot(rows[i] * glm::vec3(variances), rows[j]); };
    const auto area = static_cast<float>(seenArea(variances, blur));
    return {index,
            {element(0, 0), element(1, 1), element(2, 2), element(0, 1), element(0, 2), element(1, 2)},
            blur,
            area,
            std::clamp(splat.opacity, 1e-4F, 1e2F) * std::sqrt(area)};
}

} // namespace

std::vector<Shape> shapesOf(const Splats& splats, double filterWidth) {
    const std::size_t count = splats.size();
    const std::vector<std::uint32_t> order = curveOrder(splats.items);

    // An antialiased splat fades as the filter widens it, so there the filter adds next to nothing.
    const float share = splats.model == SplatModel::antialiased ? 1.0F / 8 : 1;
    std::vector<Shape> shapes;
    shapes.reserve(count);
    const std::size_t runs = (count + kBlurNeighbours - 1) / kBlurNeighbours;
    for (std::size_t run = 0; run < runs; ++run) {
        const auto neighbours = std::span(order).first(count * (run + 1) / runs).subspan(count * run / runs);
        float logSize = 0;
        for (const std::uint32_t i : neighbours)
            logSize += logSizeOf(splats.items[i]);
        const double guess = kBlurShare * rounded::exp(logSize / static_cast<float>(neighbours.size()));
        // Splats of quite another size than the rest, such as a background's, were seen from another
        // distance.
        const float width =
            share *
            static_cast<float>(filterWidth > 0 ? std::clamp(filterWidth, guess / 8, 4 * guess) : guess);
        for (const std::uint32_t i : neighbours)
            shapes.push_back(shapeOf(splats.items[i], i, width * width));
    }
    return shapes;
}

double seenArea(const glm::dvec3& variances, double blur) {
    const glm::dvec3 v = variances + blur;
    return std::sqrt(v.x * v.y + v.y * v.z + v.z * v.x);
}

glm::dvec3 variancesOf(const Splat& splat) {
    const auto variance = [&](int axis) { return rounded::exp(2 * safeLogScale(splat.logScale[axis])); };
    return {variance(0), variance(1), variance(2)};
}

float logSizeOf(const Splat& splat) {
    constexpr float kMaxLogSlenderness = 5;
    const auto [a, b, c] = splat.logScale;
    const float longest = safeLogScale(std::max(std::max(a, b), c));
    const float middle = safeLogScale(std::max(std::min(a, b), std::min(std::max(a, b), c)));
    return (longest + std::max(middle, longest - kMaxLogSlenderness)) / 2;
}

} // namespace stipple::inline cooking
