#include "formats/sample.hpp"

#include "core/framing/subject.hpp"
#include "formats/splat_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

namespace stipple::inline formats {
namespace {

/// A filter is judged in a small picture, where it matters most: the subject is this many pixels wide.
constexpr double kSubjectPixels = 200;

/// Splats that cover this many times more or less of the subject look like another scene, unless they cover
/// next to nothing either way. Closed surfaces hardly change, and the sparsest real capture that we know
/// by 1.4.
constexpr double kVisibleCoverageRatio = 1.6;
constexpr double kNegligibleCoverage = 0.02;

/// In a picture that shows splats this many pixels apart, the smallest is still drawn about a pixel wide.
constexpr double kPixelsBetweenPoints = 16;

glm::dvec3 centreOf(const Splat& splat) {
    return toGlm(splat.position);
}

struct Ball {
    glm::dvec3 centre;
    double radius;
};

/// Returns the ball about the median point that holds this share of the splats.
Ball ballAround(std::span<const Splat> splats, double share) {
    PointSample points(splats.size());
    std::ranges::transform(splats, points.begin(), centreOf);
    glm::dvec3 median;
    for (int axis = 0; axis < 3; ++axis)
        median[axis] = quantile(coordinatesAlong(points, axis), 0.5);
    const auto distance = [&](const glm::dvec3& point) { return glm::distance(point, median); };
    return {median, quantile(measured(points, distance), share)};
}

/// Returns the share of the ball's outline that its splats would hide if they were spread evenly over it. The
/// standard filter widens each splat at full opacity, and the antialiased one keeps its light.
double coverageOf(const SplatSample& sample, const Ball& ball, const Capture& filter) {
    if (ball.radius == 0)
        return 1;
    const double pixel = 2 * ball.radius / kSubjectPixels;
    const double widening =
        filter.model == SplatModel::antialiased ? 0 : filter.filterVariance * pixel * pixel;
    double area = 0;
    for (const Splat& splat : sample.splats()) {
        if (glm::distance(centreOf(splat), ball.centre) > ball.radius)
            continue;
        const glm::dvec3 variances = glm::exp(2.0 * glm::dvec3(toGlm(splat.logScale)));
        std::array sorted = toArray(variances);
        std::ranges::sort(sorted);
        area += 2 * std::numbers::pi * splat.opacity *
                std::sqrt((sorted[2] + widening) * ((sorted[0] + sorted[1]) / 2 + widening));
    }
    const double weight = static_cast<double>(sample.count()) / static_cast<double>(sample.splats().size());
    return -std::expm1(-weight * area / (std::numbers::pi * ball.radius * ball.radius));
}

/// Returns the size that `splat`, one of `splats`, seems to have among its neighbours. On a surface, the gaps
/// in a sample grow as the root of its stride.
double apparentSize(const Splat& splat, double size, std::span<const Splat> splats, std::uint64_t stride) {
    const double gapPerSize = kPixelsBetweenPoints * std::sqrt(static_cast<double>(stride));
    const double closeEnough = std::pow(size * gapPerSize, 2);
    double nearest = INFINITY;
    for (const Splat& other : splats) {
        const glm::dvec3 gap = centreOf(other) - centreOf(splat);
        if (&other != &splat)
            nearest = std::min(nearest, glm::dot(gap, gap));
        if (nearest <= closeEnough)
            return size;
    }
    return std::sqrt(nearest) / gapPerSize;
}

} // namespace

void SplatSample::add(std::span<const Splat> batch) {
    for (std::uint64_t next = 0; (next = splats_.size() * stride_) < count_ + batch.size();) {
        splats_.push_back(batch[next - count_]);
        if (splats_.size() < limit_)
            continue;
        for (std::size_t i = 1; i < limit_ / 2; ++i)
            splats_[i] = splats_[2 * i];
        splats_.resize(limit_ / 2);
        stride_ *= 2;
    }
    count_ += batch.size();
}

std::vector<Surfel> surfelsOf(const SplatSample& sample, const Vec3& origin) {
    std::vector<Surfel> surfels;
    for (const Splat& splat : sample.splats())
        surfels.emplace_back(surfelOf(splat)).position += toGlm(origin);
    return visibleOf(surfels);
}

double floatStepAt(const std::array<float, 3>& position) {
    const float reach = std::max({std::abs(position[0]), std::abs(position[1]), std::abs(position[2])});
    return reach - std::nextafter(reach, 0.0F);
}

RoundingError::RoundingError(std::span<const Splat> splats, std::uint64_t stride, const PositionStep& stepAt,
                             std::size_t most) {
    const std::size_t skip = splats.size() / most + 1;
    for (std::size_t i = 0; i < splats.size(); i += skip) {
        const double logSize = std::ranges::max(splats[i].logScale);
        const double step = stepAt(splats[i].position);
        const double weight =
            splats[i].opacity * static_cast<double>(stride * std::min(skip, splats.size() - i));
        weight_ += weight;
        if (!(step > 0) || std::isinf(logSize))
            continue;
        // The search for neighbours is spared where the error is small anyway.
        const double size = std::exp(logSize);
        const double steps = step / (2 * step > size ? apparentSize(splats[i], size, splats, stride) : size);
        // Rounding three coordinates moves a centre by d^2 = step^2 / 4 on average, and two like Gaussians
        // that are d apart overlap by exp(-d^2 / 4 sigma^2).
        const double error = -weight * std::expm1(-steps * steps / 16);
        error_ += error;
        logSteps_ += error * std::log(step);
        logSizes_ += error * logSize;
    }
}

RoundingError& RoundingError::operator+=(const RoundingError& other) {
    weight_ += other.weight_;
    error_ += other.error_;
    logSteps_ += other.logSteps_;
    logSizes_ += other.logSizes_;
    return *this;
}

void RoundingError::report(std::string_view remedy, const Job& job) const {
    if (mean() <= kNoticeable)
        return;
    const std::string message = fmt::format(
        "positions are rounded to steps of about {:.2g}, too little precision for splats of size {:.2g}; {}",
        std::exp(logSteps_ / error_), std::exp(logSizes_ / error_), remedy);
    if (mean() > kVisible)
        job.report(Severity::loss, message);
    else
        job.warn(message);
}

RoundingError roundingInChunk(std::span<const Splat> chunk) {
    constexpr std::size_t kJudged = 16;
    glm::vec3 low(INFINITY);
    glm::vec3 high(-INFINITY);
    for (const Splat& splat : chunk) {
        low = glm::min(low, toGlm(splat.position));
        high = glm::max(high, toGlm(splat.position));
    }
    const double step = glm::length((glm::dvec3(high) - glm::dvec3(low)) / glm::dvec3(2047, 1023, 2047)) /
                        std::numbers::sqrt3;
    return {chunk, 1, [step](const std::array<float, 3>&) { return step; }, kJudged};
}

void reportFilterChange(const SplatSample& sample, const Capture& trained, const Capture& drawn,
                        std::string_view cause, std::string_view remedy, const Job& job) {
    const bool wasAntialiased = trained.model == SplatModel::antialiased;
    if (sample.count() == 0)
        return;
    if (wasAntialiased == (drawn.model == SplatModel::antialiased)) {
        if (trained.filterVariance != drawn.filterVariance)
            job.warn(fmt::format(
                "{}, so splats that were trained with a filter variance of {} will be drawn with {}", cause,
                trained.filterVariance, drawn.filterVariance));
        return;
    }
    const std::string message =
        fmt::format("{}, so small {} splats will look {}", cause, wasAntialiased ? "antialiased" : "standard",
                    wasAntialiased ? "bolder" : "fainter");
    const Ball ball = ballAround(sample.splats(), 0.8);
    const auto [less, more] =
        std::minmax({coverageOf(sample, ball, drawn), coverageOf(sample, ball, trained)});
    if (more > kVisibleCoverageRatio * less && more > kNegligibleCoverage)
        job.report(Severity::loss, fmt::format("{}, by much in this capture; {}", message, remedy));
    else
        job.warn(message);
}

Bounds boundsOfBulk(std::span<const Splat> splats) {
    const auto [centre, radius] = ballAround(splats, 0.9);
    return {toArray(centre - 4 * radius), toArray(centre + 4 * radius)};
}

} // namespace stipple::inline formats
