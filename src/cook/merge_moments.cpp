#include "cook/merge_moments.hpp"

#include "core/covariance.hpp"

#include <algorithm>

namespace stipple {
namespace {

double areaOf(const Splat& splat) {
    const double x = std::exp(splat.logScale[0]);
    const double y = std::exp(splat.logScale[1]);
    const double z = std::exp(splat.logScale[2]);
    return std::sqrt(x * x * y * y + y * y * z * z + z * z * x * x);
}

struct Sums {
    std::uint32_t first = 0;
    std::uint32_t members = 0;
    double weight = 0;
    glm::dvec3 position{0};
    glm::dvec3 dc{0};
    glm::dmat3 covariance{0};
};

} // namespace

double coverageOf(const Splat& splat) {
    return splat.opacity * areaOf(splat);
}

Merged matchMoments(const Splats& splats, std::span<const std::uint32_t> groupOf, std::size_t count,
                    float maxOpacity) {
    std::vector<Sums> groups(count);
    std::vector<double> weights(splats.size());
    for (std::uint32_t i = 0; i < splats.size(); ++i) {
        Sums& group = groups[groupOf[i]];
        if (group.members++ == 0)
            group.first = i;
        weights[i] = std::max(coverageOf(splats.items[i]), 1e-100);
        group.weight += weights[i];
        group.position += weights[i] * glm::dvec3(toGlm(splats.items[i].position));
    }

    Merged merged{{.shDegree = splats.shDegree, .model = splats.model, .origin = splats.origin}};
    merged.splats.resize(count);
    double totalWeight = 0;
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const Splat& splat = splats.items[i];
        Sums& group = groups[groupOf[i]];
        const double share = weights[i] / group.weight;
        const glm::dvec3 offset = glm::dvec3(toGlm(splat.position)) - group.position / group.weight;
        group.covariance += share * (covarianceOf(splat) + glm::outerProduct(offset, offset));
        group.dc += share * glm::dvec3(toGlm(splat.dc));
        const auto sh = merged.splats.shOf(groupOf[i]);
        for (std::size_t k = 0; k < sh.size(); ++k)
            sh[k] += static_cast<float>(share) * splats.shOf(i)[k];
        merged.error += weights[i] * glm::dot(offset, offset);
        totalWeight += weights[i];
    }
    merged.error = std::sqrt(merged.error / totalWeight);

    for (std::size_t i = 0; i < count; ++i) {
        const Sums& group = groups[i];
        Splat& splat = merged.splats.items[i];
        splat = splats.items[group.first];
        if (group.members == 1)
            continue;
        splat.position = toArray(glm::vec3(group.position / group.weight));
        splat.dc = toArray(glm::vec3(group.dc));
        setCovariance(splat, group.covariance);
        if (splats.model == SplatModel::flat)
            splat.logScale[2] = -std::numeric_limits<float>::infinity();
        const double area = areaOf(splat);
        splat.opacity = area > 0 ? static_cast<float>(std::min<double>(group.weight / area, maxOpacity)) : 0;
    }
    return merged;
}

} // namespace stipple
