#include "core/motion.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"

namespace stipple::inline core {
namespace {

/// Nothing fainter adds to a picture.
constexpr double kLeastOpacity = 1.0 / 255;

bool curves(const Motion& motion) {
    constexpr Motion kStill;
    return motion.acceleration != kStill.acceleration || motion.jerk != kStill.jerk ||
           motion.spin != kStill.spin;
}

} // namespace

MotionTerms termsOf(std::span<const Motion> motions) {
    return {std::ranges::any_of(motions, curves),
            std::ranges::any_of(motions, [](const Motion& motion) { return windowOf(motion) != Period{}; })};
}

void checkClip(const Clip& clip, const std::string& name) {
    if (!(clip.duration >= 1 / kMaxFrameRate && clip.duration <= kMaxClipSeconds))
        fail(ErrorKind::limit, "{}: a clip must last from {} to {} seconds, not {}", name, 1 / kMaxFrameRate,
             kMaxClipSeconds, clip.duration);
    if (!(clip.frameRate > 0 && clip.frameRate <= kMaxFrameRate))
        fail(ErrorKind::limit, "{}: a clip's frame rate must be above 0 and at most {}, not {}", name,
             kMaxFrameRate, clip.frameRate);
}

bool isMotionless(const Motion& motion) {
    return std::isinf(motion.fade) && motion.velocity == Motion{}.velocity && !curves(motion);
}

Period lifeOf(const Splat& splat, const Motion& motion, const Period& period) {
    const Period there = overlapOf(period, windowOf(motion));
    if (std::isinf(motion.fade))
        return there;
    if (splat.opacity < kLeastOpacity)
        return {0, 0};
    const double half = motion.fade * std::sqrt(2 * std::log(splat.opacity / kLeastOpacity));
    return overlapOf(there, {tickOf(motion.time - half), tickOf(motion.time + half + secondsOf(1))});
}

glm::dvec3 displacementOf(const Motion& motion, double d) {
    return d * (glm::dvec3(toGlm(motion.velocity)) +
                d * (glm::dvec3(toGlm(motion.acceleration)) + d * glm::dvec3(toGlm(motion.jerk))));
}

// A cubic lies within the hull of its four Bezier points.
Extent pathOf(const Splat& splat, const Motion& motion, const Period& life) {
    const glm::dvec3 position = toGlm(splat.position);
    glm::dvec3 low(life.empty() ? position : glm::dvec3(INFINITY));
    glm::dvec3 high(life.empty() ? position : glm::dvec3(-INFINITY));
    const double third = secondsOf(life.length()) / 3;
    for (const auto& [tick, inward] : {std::pair(life.start, third), std::pair(life.end, -third)}) {
        if (life.empty())
            break;
        const double d = secondsOf(tick) - motion.time;
        const glm::dvec3 end = position + displacementOf(motion, d);
        const glm::dvec3 velocity =
            glm::dvec3(toGlm(motion.velocity)) +
            d * (2.0 * glm::dvec3(toGlm(motion.acceleration)) + 3 * d * glm::dvec3(toGlm(motion.jerk)));
        low = glm::min(low, glm::min(end, end + inward * velocity));
        high = glm::max(high, glm::max(end, end + inward * velocity));
    }
    constexpr double kFarthest = 1e30;
    return {glm::clamp(low, -kFarthest, kFarthest), glm::clamp(high, -kFarthest, kFarthest)};
}

void recentre(Splat& splat, Motion& motion, double time) {
    const double d = time - motion.time;
    const glm::dvec3 acceleration = toGlm(motion.acceleration);
    const glm::dvec3 jerk = toGlm(motion.jerk);
    splat.position = toArray(glm::vec3(glm::dvec3(toGlm(splat.position)) + displacementOf(motion, d)));
    motion.velocity =
        toArray(glm::vec3(glm::dvec3(toGlm(motion.velocity)) + d * (2.0 * acceleration + 3 * d * jerk)));
    motion.acceleration = toArray(glm::vec3(acceleration + 3 * d * jerk));
    motion.time = time;
    if (motion.spin == Motion{}.spin)
        return;
    glm::dvec4 rotation;
    for (int i = 0; i < 4; ++i)
        rotation[i] = splat.rotation[i] + d * motion.spin[i];
    // A quaternion that passes through zero has no direction there, and keeps the one that it had.
    if (const double length = glm::length(rotation); length > 1e-12) {
        for (int i = 0; i < 4; ++i) {
            splat.rotation[i] = static_cast<float>(rotation[i] / length);
            motion.spin[i] = static_cast<float>(motion.spin[i] / length);
        }
    }
}

void freeze(Splats& splats, const Instant& instant) {
    std::vector<std::uint8_t> isGone(splats.size());
    parallelBlocks(splats.size(), 4096, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            Splat& splat = splats.items[i];
            Motion motion = splats.motions[i];
            isGone[i] = !lifeOf(splat, motion, {}).contains(instant.tick);
            splat.opacity *= static_cast<float>(
                std::exp(-std::pow((instant.seconds() - motion.time) / motion.fade, 2) / 2));
            recentre(splat, motion, instant.seconds());
            isGone[i] |= !allFinite(splat.position);
        }
    });
    setClip(splats, std::nullopt);
    removeSplats(splats, [&](std::size_t i) { return isGone[i] != 0; });
}

void retime(Motion& motion, double scale, double offset) {
    for (double* time : {&motion.time, &motion.start, &motion.end})
        *time = offset + scale * *time;
    const auto divide = [](std::span<float> values, double divisor) {
        for (float& value : values)
            value = static_cast<float>(value / divisor);
    };
    motion.fade = static_cast<float>(motion.fade * scale);
    divide(motion.velocity, scale);
    divide(motion.acceleration, scale * scale);
    divide(motion.jerk, scale * scale * scale);
    divide(motion.spin, scale);
}

} // namespace stipple::inline core
