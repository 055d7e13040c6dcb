#pragma once

#include "core/framing/subject.hpp"

#include <stipple/splats.hpp>

#include <span>

namespace stipple::inline core {

/// A surfel is a sampled splat, seen as a small piece of surface.
struct Surfel {
    /// The median of this is a good measure of a capture's detail.
    float size() const { return std::sqrt(scales.y * scales.z); }

    glm::dvec3 position{0};

    /// The normal is the splat's shortest axis, and the tangent its longest.
    glm::vec3 normal{0};
    glm::vec3 tangent{0};

    /// The standard deviations are sorted from the least to the greatest.
    glm::vec3 scales{0};

    float opacity = 1;
    float brightness = 0;
};

/// This many surfels are enough to find the floors and walls of a building with dozens of rooms.
inline constexpr std::size_t kMostSurfels = 32768;

/// A merged splat covers the surface of the `thinning` splats that it stands for, so its size is scaled down.
Surfel surfelOf(const Splat& splat, double thinning = 1);

/// Leaves out the surfels that are too faint to tell anything, unless all are.
std::vector<Surfel> visibleOf(std::span<const Surfel> surfels);

void transformSurfels(std::span<Surfel> surfels, const Transform& transform);

PointSample positionsOf(std::span<const Surfel> surfels);

/// Returns how far from its centre the median splat can be seen, or 0 if there is none.
double typicalReachOf(std::span<const Surfel> surfels);

/// Returns the median. There must be some surfels.
template <typename Measure>
double medianOf(std::span<const Surfel> surfels, Measure measure) {
    std::vector<double> values(surfels.size());
    std::ranges::transform(surfels, values.begin(), measure);
    return quantile(std::move(values), 0.5);
}

/// A sample, split into the subject and what lies far around it. Positions are relative to `centre`.
struct Survey {
    /// There must be some surfels.
    explicit Survey(std::span<const Surfel> surfels);

    glm::dvec3 centre;
    std::vector<Surfel> subject;
    std::vector<Surfel> background;

    /// The subject's surfels have this median size and length. Both are above 0.
    double size;
    double length;
};

/// Returns a rotation whose columns are two level directions and `up`. The first is as near to x as can be.
glm::dmat3 levelFrameOf(const glm::dvec3& up);

/// A Mean accumulates a weighted mean, which is 0 while it has no values.
class Mean {
public:
    void add(double value, double weight = 1) {
        sum_ += value * weight;
        weight_ += weight;
    }

    /// `doubt` is a further weight on 0, so that a few values do not count for much.
    double value(double doubt = 0) const { return weight_ + doubt > 0 ? sum_ / (weight_ + doubt) : 0; }

private:
    double sum_ = 0;
    double weight_ = 0;
};

} // namespace stipple::inline core
