// The splats are merged as a still: where they are in the middle of the period, with their mean opacity over
// all of it. Each result then gets its members' mean motion, and the fade that best matches the sum of
// theirs.

#include "cook/merge/moving.hpp"

#include "cook/merge/groups.hpp"
#include "cook/merge/moments.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"

#include <algorithm>
#include <numeric>

namespace stipple::inline cooking {
namespace {

/// A fade is sampled at this many moments of the period.
constexpr std::size_t kSamples = 16;
using Profile = std::array<float, kSamples>;

/// Nothing counts for less than this share of its opacity, so that even the briefest splat has a weight.
constexpr float kLeastPresence = 1e-3F;

/// Times are counted from the middle of the period.
class Moments {
public:
    explicit Moments(const Period& period)
        : middle((secondsOf(period.start) + secondsOf(period.end)) / 2), length(secondsOf(period.length())) {}

    double at(std::size_t sample) const {
        return ((static_cast<double>(sample) + 0.5) / kSamples - 0.5) * length;
    }

    Profile profileOf(const Motion& motion) const {
        Profile profile;
        for (std::size_t k = 0; k < kSamples; ++k) {
            const auto fades =
                static_cast<float>(std::min(std::abs(middle + at(k) - motion.time) / motion.fade, 10.0));
            profile[k] = rounded::exp(-fades * fades / 2);
        }
        return profile;
    }

    const double middle;
    const double length;
};

float presenceOf(const Profile& profile) {
    return std::max(std::reduce(profile.begin(), profile.end()) / kSamples, kLeastPresence);
}

/// These sums are weighted by what each member covers.
struct Members {
    std::uint32_t count = 0;
    std::uint32_t first = 0;
    double weight = 0;
    glm::dvec3 velocity{0}, acceleration{0}, jerk{0};
    double start = 0, end = 0;
    std::array<double, kSamples> profile{};
};

/// Fits a parabola to the logarithm of the profile, with the weights that Guo gives (A Simple Algorithm for
/// Fitting a Gaussian Function, 2011). Its top is kept within the period, or the opacity there could take any
/// value.
void fitFade(const Members& members, const Moments& moments, Motion& motion) {
    const double highest = std::ranges::max(members.profile);
    const auto fit = [&](const auto& basisAt) {
        using Vector = decltype(basisAt(0.0));
        auto normal =
            glm::outerProduct(Vector(0), Vector(0)) + decltype(glm::outerProduct(Vector(), Vector()))(1e-9);
        Vector sums(0);
        for (std::size_t k = 0; k < kSamples; ++k) {
            const double value = std::max(members.profile[k] / highest, 1e-6);
            const Vector basis = basisAt(moments.at(k) / moments.length);
            normal += value * value * glm::outerProduct(basis, basis);
            sums += value * value * std::log(value) * basis;
        }
        return glm::inverse(normal) * sums;
    };
    const glm::dvec3 free = fit([](double t) { return glm::dvec3(1, t, t * t); });
    const double top = free[2] < 0   ? std::clamp(-free[1] / (2 * free[2]), -0.5, 0.5)
                       : free[1] > 0 ? 0.5
                                     : -0.5;
    const double bend = fit([&](double t) { return glm::dvec2(1, (t - top) * (t - top)); })[1];
    // A slighter bend than this changes the opacity by under 2% in the whole period.
    const bool fades = bend < -0.02;
    motion.time = moments.middle + (fades ? top * moments.length : 0);
    motion.fade = fades ? static_cast<float>(moments.length / std::sqrt(-2 * bend)) : INFINITY;
}

/// `splat` comes in as it is in the middle of the period, with its mean opacity.
Motion motionOf(const Members& members, const Moments& moments, const Clip& clip, Splat& splat) {
    const auto mean = [&](const glm::dvec3& sum) { return toArray(glm::vec3(sum / members.weight)); };
    Motion motion{.time = moments.middle,
                  .start = members.start / members.weight,
                  .end = members.end / members.weight,
                  .velocity = mean(members.velocity),
                  .acceleration = mean(members.acceleration),
                  .jerk = mean(members.jerk)};
    // The frames of a sequence stand still, at any level.
    const double rate = clip.isSequence ? clip.frameRate : kTicksPerSecond;
    const double first = std::round(motion.start * rate);
    motion.start = first / rate;
    motion.end = std::max(std::round(motion.end * rate), first + 1) / rate;

    Motion fading;
    fitFade(members, moments, fading);
    recentre(splat, motion, fading.time);
    motion.fade = fading.fade;
    splat.opacity /= presenceOf(moments.profileOf(motion));
    return motion;
}

/// Returns the time for which the splats typically show, to either side of their best.
double typicalShowing(const Splats& splats, const Moments& moments) {
    // The upper limit is the standard deviation of an even spread over the period.
    const double longest = moments.length / std::sqrt(12.0);
    double sum = 0;
    for (const Motion& motion : splats.motions)
        sum += std::min<double>(motion.fade, longest);
    return sum / static_cast<double>(splats.size());
}

} // namespace

Merged mergeMoving(const Splats& splats, const Period& period, std::size_t count, const MergeOptions& options,
                   const Job& job) {
    if (splats.size() <= count)
        return {splats};
    const Moments moments(period);
    const double showing = typicalShowing(splats, moments);
    Splats still = splats;
    std::vector<Profile> profiles(splats.size());
    std::vector<Drift> drifts(splats.size());
    for (std::size_t i = 0; i < splats.size(); ++i) {
        Motion& motion = still.motions[i];
        profiles[i] = moments.profileOf(motion);
        const Period window = overlapOf(windowOf(motion), period);
        motion.start = secondsOf(window.start);
        motion.end = secondsOf(window.end);
        // The longer a fade is, the less its time matters beside the window.
        const double pull = 1 / (1 + std::pow(motion.fade / moments.length, 2));
        const double best =
            std::lerp((motion.start + motion.end) / 2,
                      std::clamp(motion.time, motion.start, std::max(motion.start, motion.end)), pull);
        recentre(still.items[i], motion, moments.middle);
        still.items[i].position = toArray(safePositionOf(still.items[i]));
        still.items[i].opacity *= presenceOf(profiles[i]);
        const glm::vec3 drift = glm::clamp(glm::dvec3(toGlm(motion.velocity)) * showing, -1e9, 1e9);
        drifts[i] = {drift.x, drift.y, drift.z, static_cast<float>((best - moments.middle) / showing)};
    }

    std::vector<Shape> shapes = shapesOf(still);
    const Grouping grouping = groupSplats(still, shapes, count, options.effort, job, drifts);
    std::vector<Members> groups(count);
    for (const Shape& shape : shapes) {
        const std::uint32_t i = shape.splat;
        const Motion& motion = still.motions[i];
        Members& group = groups[grouping.groupOf[i]];
        const double weight = std::max<double>(still.items[i].opacity, 1e-9) * shape.area;
        group.first = group.count++ == 0 ? i : group.first;
        group.weight += weight;
        group.velocity += weight * glm::dvec3(toGlm(motion.velocity));
        group.acceleration += weight * glm::dvec3(toGlm(motion.acceleration));
        group.jerk += weight * glm::dvec3(toGlm(motion.jerk));
        group.start += weight * motion.start;
        group.end += weight * motion.end;
        const double peak = weight / presenceOf(profiles[i]);
        for (std::size_t k = 0; k < kSamples; ++k)
            group.profile[k] += peak * profiles[i][k];
    }
    // A member that moves away from the rest widens the result.
    for (Shape& shape : shapes) {
        const Members& group = groups[grouping.groupOf[shape.splat]];
        const Drift& own = drifts[shape.splat];
        const glm::vec3 d = glm::vec3(own.x, own.y, own.z) -
                            glm::vec3(glm::clamp(group.velocity / group.weight * showing, -1e9, 1e9));
        Covariance& c = shape.covariance;
        c = {c.xx + d.x * d.x, c.yy + d.y * d.y, c.zz + d.z * d.z,
             c.xy + d.x * d.y, c.xz + d.x * d.z, c.yz + d.y * d.z};
    }

    Merged merged = matchMoments(still, shapes, grouping.groupOf, count, INFINITY);
    for (std::size_t i = 0; i < count; ++i) {
        Splat& splat = merged.splats.items[i];
        if (groups[i].count == 1) {
            splat = splats.items[groups[i].first];
            merged.splats.motions[i] = splats.motions[groups[i].first];
        } else {
            merged.splats.motions[i] = motionOf(groups[i], moments, splats.clip.value_or(Clip{}), splat);
        }
        capOpacity(splat, options.maxOpacity);
    }
    return merged;
}

} // namespace stipple::inline cooking
