#include "core/subject.hpp"

#include "core/bake.hpp"

namespace stipple::inline core {
namespace {

double spreadAlong(const PointSample& points, int axis) {
    const std::vector<double> values = sortedAlong(points, axis);
    return quantile(values, 0.95) - quantile(values, 0.05);
}

/// The longest run of sorted heights that fits in `thickness`.
std::span<const double> densestSlab(std::span<const double> heights, double thickness) {
    std::span<const double> densest;
    for (std::size_t low = 0, high = 0; high < heights.size(); ++high) {
        while (heights[high] - heights[low] > thickness)
            ++low;
        if (high + 1 - low > densest.size())
            densest = heights.subspan(low, high + 1 - low);
    }
    return densest;
}

/// Whether the points at these sorted heights are many, and reach about as far sideways as all do.
bool isFace(const PointSample& points, int axis, std::span<const double> heights) {
    if (5 * heights.size() < points.size())
        return false;
    PointSample slab;
    std::ranges::copy_if(points, std::back_inserter(slab), [&](const glm::dvec3& point) {
        return point[axis] >= heights.front() && point[axis] <= heights.back();
    });
    const auto isWide = [&](int side) { return spreadAlong(slab, side) >= 0.8 * spreadAlong(points, side); };
    return isWide((axis + 1) % 3) && isWide((axis + 2) % 3);
}

/// A ground is a thin, wide slab that holds much of the scene and has the rest on one side. Returns the share
/// of the points in it, negative if the rest lies toward lower coordinates, or 0 if there is no such slab.
double groundEvidence(const PointSample& points, int axis) {
    const double width = std::min(spreadAlong(points, (axis + 1) % 3), spreadAlong(points, (axis + 2) % 3));
    const double thickness = 0.1 * std::min(width, 2 * spreadAlong(points, axis));
    const std::vector<double> heights = sortedAlong(points, axis);
    const std::span<const double> slab = densestSlab(heights, thickness);
    if (!isFace(points, axis, slab))
        return 0;

    const std::span below(heights.begin(), std::ranges::lower_bound(heights, slab.front() - thickness / 2));
    const std::span above(std::ranges::upper_bound(heights, slab.back() + thickness / 2), heights.end());
    const auto [under, over] =
        std::minmax({below, above}, [](auto a, auto b) { return a.size() < b.size(); });
    const auto shareOf = [&](std::span<const double> part) {
        return static_cast<double>(part.size()) / static_cast<double>(points.size());
    };
    if (shareOf(over) < 0.08 || over.size() < 6 * under.size())
        return 0;

    // Off the usual axis, two like faces are more often a front and a back than a floor and a ceiling.
    const std::span<const double> opposite = densestSlab(over, thickness);
    if (axis != 1 && 2 * opposite.size() > slab.size() && isFace(points, axis, opposite))
        return 0;
    return above.size() > below.size() ? shareOf(slab) : -shareOf(slab);
}

/// A few times the median distance. Something that juts out past that is kept whole if it soon ends, as the
/// neck of a guitar does and a background does not.
double reachOfSubject(const std::vector<double>& distances) {
    const double core = 3.5 * quantile(distances, 0.5);
    double reach = core;
    for (auto next = std::ranges::upper_bound(distances, core);
         next != distances.end() && *next < 1.05 * reach; ++next)
        reach = *next;
    return reach < 2 * core ? reach : core;
}

} // namespace

std::vector<double> sortedAlong(const PointSample& points, int axis) {
    return sortedBy(points, [axis](const glm::dvec3& point) { return point[axis]; });
}

double quantile(const std::vector<double>& sorted, double share) {
    return sorted[std::lround(share * static_cast<double>(sorted.size() - 1))];
}

PointSample subjectOf(std::span<const Vec3> centres) {
    PointSample points(centres.size());
    std::ranges::transform(centres, points.begin(), [](const Vec3& centre) { return toGlm(centre); });
    glm::dvec3 median;
    for (int axis = 0; axis < 3; ++axis)
        median[axis] = quantile(sortedAlong(points, axis), 0.5);
    const auto distance = [&](const glm::dvec3& point) { return glm::distance(point, median); };
    const double reach = reachOfSubject(sortedBy(points, distance));
    std::erase_if(points, [&](const glm::dvec3& point) { return distance(point) > reach; });
    return points;
}

Vec3 estimateUp(std::span<const Vec3> centres, const std::optional<Vec3>& hint) {
    constexpr std::size_t kFewestTelling = 100;
    Vec3 up = hint.value_or(kUsualUp);
    if (std::abs(up[1]) > 0.99)
        up = kUsualUp;
    if (centres.size() < kFewestTelling)
        return up;

    const PointSample points = subjectOf(centres);
    double strongest = 0;
    for (const int axis : {1, 2}) {
        if (hint && std::abs((*hint)[axis]) < 0.99)
            continue;
        // A wall can look like a ground, so the unusual axis needs more to show for it.
        const double evidence = groundEvidence(points, axis) * (axis == 1 ? 2 : 1);
        if (std::abs(evidence) > strongest) {
            strongest = std::abs(evidence);
            up = {};
            up[axis] = std::copysign(1.0, evidence);
        }
    }
    return up;
}

} // namespace stipple::inline core
