#include "support/made_clips.hpp"

#include <cmath>
#include <random>

namespace stipple::test {

Splats movingSplats(const RandomSplats& recipe, double duration) {
    Splats splats = randomSplats(recipe);
    splats.clip = Clip{duration};
    std::mt19937 random(recipe.seed);
    const auto within = [&](double most) {
        return static_cast<float>(std::uniform_real_distribution(-most, most)(random));
    };
    for (std::size_t i = 0; i < splats.size(); ++i) {
        const double fade = duration * std::exp2(-4 + within(2));
        const double lever = i % 10 == 0 ? duration : 4 * fade;
        Motion& motion =
            splats.motions.emplace_back(Motion{.time = duration / 2 + within(duration / 2),
                                               .fade = i % 10 == 0 ? INFINITY : static_cast<float>(fade)});
        for (std::size_t axis = 0; axis < 3; ++axis) {
            motion.velocity[axis] = within(0.3 / lever);
            motion.acceleration[axis] = within(0.2 / lever / lever);
            motion.jerk[axis] = within(0.2 / lever / lever / lever);
        }
        for (float& part : motion.spin)
            part = within(0.4 / lever);
    }
    return splats;
}

Splats slidingSheet(std::size_t count, double duration) {
    constexpr double kFade = 0.15;
    constexpr float kSpeed = 0.2F;
    Splats splats{.clip = Clip{duration}};
    std::mt19937 random(1);
    const auto within = [&](double low, double high) {
        return std::uniform_real_distribution(low, high)(random);
    };
    const auto size =
        static_cast<float>(std::log(2 * std::sqrt(duration / (2.5 * kFade) / static_cast<double>(count))));
    for (std::size_t i = 0; i < count; ++i) {
        const auto x = static_cast<float>(within(-1, 1));
        const auto y = static_cast<float>(within(-1, 1));
        const double time = within(-kFade, duration + kFade);
        const float speed = y > 0 ? kSpeed : -kSpeed;
        const auto wave = static_cast<float>(std::sin(8 * (x - speed * time)));
        splats.items.push_back({.position = {x, y, static_cast<float>(within(-1e-3, 1e-3))},
                                .logScale = {size, size, size - 2},
                                .dc = {wave, y, -wave},
                                .opacity = 0.9F});
        splats.motions.push_back(
            {.time = time, .fade = static_cast<float>(kFade), .velocity = {speed, 0, 0}});
    }
    return splats;
}

Splats momentOf(const Splats& clip, double time) {
    Splats still{.shDegree = clip.shDegree, .origin = clip.origin};
    for (std::size_t i = 0; i < clip.size(); ++i) {
        const Motion& motion = clip.motions[i];
        if (time < motion.start || time >= motion.end)
            continue;
        const double d = time - motion.time;
        Splat& splat = still.items.emplace_back(clip.items[i]);
        for (std::size_t axis = 0; axis < 3; ++axis)
            splat.position[axis] +=
                static_cast<float>(motion.velocity[axis] * d + motion.acceleration[axis] * d * d +
                                   motion.jerk[axis] * d * d * d);
        float squares = 0;
        for (std::size_t part = 0; part < 4; ++part) {
            splat.rotation[part] += static_cast<float>(motion.spin[part] * d);
            squares += splat.rotation[part] * splat.rotation[part];
        }
        for (float& part : splat.rotation)
            part /= std::sqrt(squares);
        splat.opacity *= static_cast<float>(std::exp(-d * d / (2.0 * motion.fade * motion.fade)));
        still.sh.insert(still.sh.end(), clip.shOf(i).begin(), clip.shOf(i).end());
    }
    return still;
}

} // namespace stipple::test
