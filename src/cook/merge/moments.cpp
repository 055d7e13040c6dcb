// Groups are merged by moment matching, with each splat weighted by what it covers (Kerbl et al., A
// Hierarchical 3D Gaussian Representation, 2024).

#include "cook/merge/moments.hpp"

#include "core/covariance.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"

#include <algorithm>
#include <limits>

namespace stipple::inline cooking {
namespace {

/// Positions are summed as offsets from the first member's, so that none is lost far from the origin.
struct Sums {
    const Shape* first = nullptr;
    std::uint32_t members = 0;
    double coverage = 0;
    double weight = 0;
    glm::dvec3 offset{0};
    glm::dvec3 dc{0};
    glm::dmat3 secondMoment{0};
    double squaredOffset = 0;
};

/// A weight is never zero, so that even a group of invisible splats has a mean.
double weightOf(const Splat& splat, const Shape& shape) {
    return std::max<double>(splat.opacity, 1e-9) * shape.area;
}

void addMember(Sums& sums, const Splats& splats, const Shape& shape) {
    if (sums.members++ == 0)
        sums.first = &shape;
    const Splat& splat = splats.items[shape.splat];
    const double weight = weightOf(splat, shape);
    const glm::dvec3 offset =
        glm::dvec3(toGlm(splat.position)) - glm::dvec3(toGlm(splats.items[sums.first->splat].position));
    const auto [xx, yy, zz, xy, xz, yz] = shape.covariance;
    sums.coverage += static_cast<double>(splat.opacity) * shape.area;
    sums.weight += weight;
    sums.offset += weight * offset;
    sums.dc += weight * glm::dvec3(toGlm(splat.dc));
    sums.secondMoment +=
        weight * (glm::dmat3(xx, xy, xz, xy, yy, yz, xz, yz, zz) + glm::outerProduct(offset, offset));
    sums.squaredOffset += weight * glm::dot(offset, offset);
}

/// Members that cover their splat more than once also hide one another, so its solid core grows only with the
/// logarithm of that. A splat that cannot store even this keeps its coverage, for capOpacity() to widen it
/// by.
double opacityFor(double coverage, float maxOpacity) {
    const double solid = coverage > 1 ? 1 + 0.8 * std::log(coverage) : coverage;
    return solid <= maxOpacity ? solid : std::min<double>(coverage, std::numeric_limits<float>::max());
}

Splat splatOf(const Sums& sums, const Splats& splats, float maxOpacity) {
    Splat splat = splats.items[sums.first->splat];
    if (sums.members == 1)
        return splat;
    const glm::dvec3 offset = sums.offset / sums.weight;
    splat.position = toArray(glm::vec3(glm::dvec3(toGlm(splat.position)) + offset));
    splat.dc = toArray(glm::vec3(sums.dc / sums.weight));
    setMergedCovariance(splat, sums.secondMoment / sums.weight - glm::outerProduct(offset, offset),
                        splats.model);
    splat.opacity = static_cast<float>(
        opacityFor(sums.coverage / seenArea(variancesOf(splat), sums.first->blur), maxOpacity));
    return splat;
}

} // namespace

void setMergedCovariance(Splat& splat, const glm::dmat3& covariance, SplatModel model) {
    // Shapes are floats, so what lies further below the longest axis than this is rounding error.
    constexpr float kLogRange = 8;
    constexpr float kLeastLogScale = -20;
    setCovariance(splat, covariance);
    const float least = std::max(splat.logScale[0] - kLogRange, kLeastLogScale);
    for (float& logScale : splat.logScale)
        logScale = std::max(logScale, least);
    if (model == SplatModel::flat)
        splat.logScale[2] = -std::numeric_limits<float>::infinity();
}

// Alone, a Gaussian clamped to opacity 1 covers 1 + ln(opacity) times what it would unclamped at 1, which
// asks for a power of 1/2 here. On a surface its neighbours cover part of the loss, and less looks better.
void capOpacity(Splat& splat, float maxOpacity) {
    if (splat.opacity <= maxOpacity)
        return;
    const float logGrowth = 0.28F * rounded::log(1 + rounded::log(splat.opacity / maxOpacity));
    for (float& logScale : splat.logScale)
        logScale += logGrowth;
    splat.opacity = maxOpacity;
}

Merged matchMoments(const Splats& splats, std::span<const Shape> shapes,
                    std::span<const std::uint32_t> groupOf, std::size_t count, float maxOpacity) {
    std::vector<Sums> groups(count);
    for (const Shape& shape : shapes)
        addMember(groups[groupOf[shape.splat]], splats, shape);

    Merged merged{emptyLike(splats)};
    merged.splats.resize(count);
    double weight = 0;
    double spread = 0;
    for (std::size_t i = 0; i < count; ++i) {
        const Sums& sums = groups[i];
        merged.splats.items[i] = splatOf(sums, splats, maxOpacity);
        capOpacity(merged.splats.items[i], maxOpacity);
        weight += sums.weight;
        spread += std::max(0.0, sums.squaredOffset - glm::dot(sums.offset, sums.offset) / sums.weight);
    }
    merged.error = std::sqrt(spread / weight);

    if (splats.shDegree == 0)
        return merged;
    for (const Shape& shape : shapes) {
        const std::uint32_t group = groupOf[shape.splat];
        const auto share =
            static_cast<float>(weightOf(splats.items[shape.splat], shape) / groups[group].weight);
        const auto from = splats.shOf(shape.splat);
        const auto to = merged.splats.shOf(group);
        for (std::size_t k = 0; k < to.size(); ++k)
            to[k] += share * from[k];
    }
    return merged;
}

} // namespace stipple::inline cooking
