// Comaniciu and Meer, Mean Shift, 2002. Schindler and Dellaert, Atlanta World, 2004. Fischler and Bolles,
// Random Sample Consensus, 1981.

#include "core/framing/directions.hpp"

#include "core/eigen.hpp"
#include "core/parallel.hpp"

#include <numbers>
#include <numeric>
#include <random>

namespace stipple::inline core {
namespace {

/// A splat counts by its size up to this many times the median, so that a few giants do not decide.
constexpr double kMostWeight = 4;

/// A handful of splats is no evidence, so this much weight is held back from each kind.
constexpr float kDoubt = 100;

float squaredSine(double degrees) {
    return static_cast<float>(std::pow(std::sin(glm::radians(degrees)), 2));
}

float squaredCosine(const glm::vec4& direction, const glm::vec3& axis) {
    const float cosine = glm::dot(glm::vec3(direction), axis);
    return cosine * cosine;
}

/// Returns one of `count` directions that cover a hemisphere evenly.
glm::dvec3 spiralDirection(std::size_t index, std::size_t count) {
    const double z = (static_cast<double>(index) + 0.5) / static_cast<double>(count);
    const double angle = static_cast<double>(index) * 2 * std::numbers::pi * (2 - std::numbers::phi);
    return {std::sqrt(1 - z * z) * glm::dvec2(std::cos(angle), std::sin(angle)), z};
}

} // namespace

Directions::Directions(const Survey& survey) {
    for (const Surfel& surfel : survey.subject) {
        const glm::dvec3 scales = surfel.scales;
        if (scales.y > 2 * scales.x)
            directions_[normals].emplace_back(
                surfel.normal, surfel.opacity * std::min(surfel.size() / survey.size, kMostWeight) *
                                   (1 - 2 * scales.x / scales.y) * std::sqrt(scales.y / scales.z));
        if (scales.z > 3 * scales.y)
            directions_[tangents].emplace_back(
                surfel.tangent, surfel.opacity * std::min(scales.z / survey.length, kMostWeight) *
                                    (1 - 3 * scales.y / scales.z));
    }
    for (std::vector<glm::vec4>& kind : directions_) {
        float total = kDoubt;
        for (const glm::vec4& direction : kind)
            total += direction.w;
        for (glm::vec4& direction : kind)
            direction.w /= total;
    }
}

double Directions::densityAlong(Kind kind, const glm::dvec3& axis, double degrees) const {
    const float narrowness = 1 / squaredSine(degrees);
    const glm::vec3 along = axis;
    float sum = 0;
    for (const glm::vec4& direction : directions_[kind])
        sum += direction.w * std::max(0.0F, 1 - (1 - squaredCosine(direction, along)) * narrowness);
    return 2 * sum / (1 - std::cos(glm::radians(degrees)));
}

double Directions::densityAcross(Kind kind, const glm::dvec3& axis) const {
    const float width = squaredSine(8);
    float sum = 0;
    for (const glm::vec4& direction : directions_[kind])
        sum += direction.w * std::max(0.0F, 1 - squaredCosine(direction, axis) / width);
    return 1.5 * sum / std::sqrt(width);
}

/// Turns the axis toward the directions that are nearly along it, and away from those that are nearly across.
glm::dvec3 Directions::refined(glm::dvec3 axis) const {
    for (const double degrees : {25, 20, 15, 15, 12, 12, 10, 10, 8, 8, 6, 6, 6, 6}) {
        const float narrowness = 1 / squaredSine(degrees);
        glm::mat3 scatter(0);
        double acrossWeight = 0;
        for (const std::vector<glm::vec4>& kind : directions_) {
            for (const glm::vec4& direction : kind) {
                const float cosine2 = squaredCosine(direction, axis);
                const float along = std::max(0.0F, 1 - (1 - cosine2) * narrowness);
                const float across = std::max(0.0F, 1 - cosine2 * narrowness);
                if (along + across > 0)
                    scatter += direction.w * (along - across / 2) *
                               glm::outerProduct(glm::vec3(direction), glm::vec3(direction));
                acrossWeight += direction.w * across;
            }
        }
        // The last term holds the axis where a single wall would leave it free to turn.
        axis = decomposeSymmetric(glm::dmat3(scatter) +
                                  (0.05 * acrossWeight + 1e-9) * glm::outerProduct(axis, axis))
                   .vectors[0];
    }
    return axis;
}

std::vector<glm::dvec3> Directions::modes() const {
    constexpr std::size_t kProbes = 300;
    constexpr std::size_t kModes = 4;
    std::vector<std::pair<double, std::size_t>> probes(kProbes);
    parallelTasks(kProbes, [&](std::size_t i) {
        const glm::dvec3 axis = spiralDirection(i, kProbes);
        probes[i] = {-densityAlong(normals, axis, 12) - densityAlong(tangents, axis, 12), i};
    });
    std::ranges::sort(probes);
    std::vector<glm::dvec3> modes;
    for (const auto& [minusDensity, index] : probes) {
        const glm::dvec3 axis = spiralDirection(index, kProbes);
        if (minusDensity < 0 && modes.size() < kModes &&
            std::ranges::all_of(
                modes, [&](const glm::dvec3& mode) { return std::abs(glm::dot(mode, axis)) < 0.85; }))
            modes.push_back(axis);
    }
    parallelTasks(modes.size(), [&](std::size_t i) { modes[i] = refined(modes[i]); });
    return modes;
}

std::optional<glm::dvec3> dominantPlaneOf(const Survey& survey) {
    constexpr std::size_t kMostPoints = 4096;
    constexpr int kTries = 400;
    constexpr double kFairShare = 0.12;
    PointSample points;
    for (std::size_t i = 0; i < survey.subject.size(); i += survey.subject.size() / kMostPoints + 1)
        points.push_back(survey.subject[i].position);
    double tolerance =
        0.02 * quantile(measured(points, [](const glm::dvec3& point) { return glm::length(point); }), 0.5);
    glm::dvec3 anchor(0);
    glm::dvec3 normal(0);
    const auto isOn = [&](const glm::dvec3& point) {
        return std::abs(glm::dot(point - anchor, normal)) < tolerance;
    };

    PointSample inliers;
    std::minstd_rand random;
    for (int attempt = 0; attempt < kTries; ++attempt) {
        anchor = points[random() % points.size()];
        const glm::dvec3 side = points[random() % points.size()] - anchor;
        normal = glm::normalize(glm::cross(side, points[random() % points.size()] - anchor));
        if (std::ranges::count_if(points, isOn) > std::ssize(inliers)) {
            inliers.clear();
            std::ranges::copy_if(points, std::back_inserter(inliers), isOn);
        }
    }
    tolerance *= 1.5;
    for (int round = 0; round < 4 && !inliers.empty(); ++round) {
        anchor = std::accumulate(inliers.begin(), inliers.end(), glm::dvec3(0)) /
                 static_cast<double>(inliers.size());
        glm::dmat3 scatter(0);
        for (const glm::dvec3& point : inliers)
            scatter += glm::outerProduct(point - anchor, point - anchor);
        normal = decomposeSymmetric(scatter).vectors[2];
        inliers.clear();
        std::ranges::copy_if(points, std::back_inserter(inliers), isOn);
    }
    const bool isFair = static_cast<double>(inliers.size()) > kFairShare * static_cast<double>(points.size());
    return isFair ? std::optional(normal) : std::nullopt;
}

} // namespace stipple::inline core
