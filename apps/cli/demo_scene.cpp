#include "demo_scene.hpp"

#include <glm/gtc/noise.hpp>
#include <glm/gtc/quaternion.hpp>

#include <algorithm>
#include <random>

namespace stipple::cli {
namespace {

using glm::vec2, glm::vec3;

constexpr float kTurn = 2 * glm::pi<float>();
constexpr float kWaterLevel = -0.03F;
const vec3 kUp(0, 1, 0);
constexpr double kLoopSeconds = 8;

/// A drift says how a daub moves, in the daubs' frame. The members mean what those of Motion do.
struct Drift {
    double time = 0;
    double start = 0;
    double end = 0;
    float fade = Motion{}.fade;
    vec3 velocity{};
    vec3 acceleration{};
    vec3 jerk{};

    /// The daub's axis has turned to this by `end`.
    vec3 lastAxis{};
};

/// A daub is a splat before it is lit, in a frame with y up.
struct Daub {
    vec3 position;
    vec3 size; ///< Its z lies along `axis`.
    vec3 axis;
    vec3 normal; ///< The normal is zero for a daub that is lit from all sides.
    vec3 albedo;
    float opacity = 1;
    std::optional<Drift> drift;
};

class Garden {
public:
    std::vector<Daub> grow() {
        addMeadow();
        addRock();
        addPond();
        const vec3 root(-0.35F, groundHeight({-0.35F, -0.15F}) - 0.03F, -0.15F);
        addBranch(root, glm::normalize(vec3(0.12F, 1, 0)), 0.46F, 0.075F, 6);
        for (int i = 0; i < 420; ++i)
            addPetal();
        addGlints();
        return std::move(daubs_);
    }

private:
    float uniform(float low = 0, float high = 1) {
        return glm::mix(low, high, static_cast<float>(random_()) * 0x1p-32F);
    }

    vec3 direction() {
        const float y = uniform(-1, 1);
        const float angle = uniform(0, kTurn);
        return {std::sqrt(1 - y * y) * std::cos(angle), y, std::sqrt(1 - y * y) * std::sin(angle)};
    }

    /// Returns a point on the island's outline, with its distance from the middle scaled by `share`.
    static vec2 outline(float angle, float share) {
        const vec2 outward(std::cos(angle), std::sin(angle));
        return outward * share * (1.4F + 0.2F * glm::perlin(1.7F * outward));
    }

    vec2 spot() {
        const float angle = uniform(0, kTurn);
        return outline(angle, std::sqrt(uniform()));
    }

    static float groundHeight(vec2 at) {
        const auto bump = [&](vec2 middle, float width) {
            return std::exp(-glm::dot(at - middle, at - middle) / (width * width));
        };
        return 0.03F + 0.16F * bump({-0.4F, -0.25F}, 0.55F) - 0.2F * bump({0.45F, 0.45F}, 0.45F) +
               0.04F * glm::perlin(2.5F * at);
    }

    void addMeadow() {
        for (int i = 0; i < 150'000; ++i) {
            const vec2 at = spot();
            const vec3 foot(at.x, groundHeight(at), at.y);
            const float shade = uniform(0.8F, 1.2F);
            const vec3 green = shade * glm::mix(vec3(0.1F, 0.26F, 0.04F), vec3(0.36F, 0.48F, 0.07F),
                                                0.5F + 0.8F * glm::perlin(3.0F * at));
            const bool isShore = foot.y < kWaterLevel + 0.012F;
            const vec3 lean = glm::normalize(kUp + 0.45F * direction());
            if (i % 3 == 0)
                daubs_.push_back({foot,
                                  {0.012F, 0.012F, 0.002F},
                                  kUp,
                                  kUp,
                                  isShore ? shade * vec3(0.55F, 0.46F, 0.3F) : 0.6F * green});
            else if (!isShore && i % 50 == 1 && glm::perlin(4.0F * at + 9.0F) > 0.15F)
                daubs_.push_back({foot + 0.05F * lean,
                                  {0.005F, 0.005F, 0.002F},
                                  lean,
                                  {},
                                  i % 100 == 1 ? vec3(1) : vec3(1, 0.7F, 0.1F)});
            else if (!isShore)
                daubs_.push_back(
                    {foot + 0.016F * lean, {0.0014F, 0.0014F, uniform(0.007F, 0.014F)}, lean, {}, green});
        }
    }

    static vec3 rockPoint(float angle, float depth) {
        const vec2 rim = outline(angle, 1);
        const vec3 smooth(rim.x * (1 - std::pow(depth, 1.5F)),
                          groundHeight(rim) * (1 - depth) - 0.95F * depth,
                          rim.y * (1 - std::pow(depth, 1.5F)));
        const float crags = 0.16F * glm::perlin(2.6F * smooth) +
                            0.07F * std::abs(glm::perlin(vec3(7, 3, 7) * smooth)) +
                            0.02F * glm::perlin(20.0F * smooth);
        return smooth + std::min(1.0F, 12 * depth) * crags * vec3(rim.x, -0.6F, rim.y);
    }

    void addRock() {
        for (int i = 0; i < 90'000; ++i) {
            const float angle = uniform(0, kTurn);
            const float depth = 0.995F * (1 - std::sqrt(uniform()));
            const vec3 point = rockPoint(angle, depth);
            const vec3 normal = glm::normalize(glm::cross(rockPoint(angle + 0.003F, depth) - point,
                                                          rockPoint(angle, depth + 0.003F) - point));
            const vec3 stone = glm::mix(vec3(0.3F, 0.24F, 0.2F), vec3(0.62F, 0.5F, 0.38F),
                                        0.5F + glm::perlin(vec3(2, 22, 2) * point));
            daubs_.push_back({point,
                              {0.009F, 0.009F, 0.002F},
                              normal,
                              normal,
                              uniform(0.85F, 1.15F) * (depth < 0.05F ? vec3(0.2F, 0.12F, 0.07F) : stone)});
        }
    }

    void addPond() {
        for (int i = 0; i < 120'000; ++i) {
            const vec2 at = spot();
            const float depth = kWaterLevel - groundHeight(at);
            const vec3 water =
                glm::mix(vec3(0.3F, 0.62F, 0.62F), vec3(0.04F, 0.25F, 0.45F), std::min(1.0F, 9 * depth));
            const float ripple = std::max(0.0F, glm::perlin(vec2(14, 34) * at) - 0.25F);
            if (depth > 0)
                daubs_.push_back({{at.x, kWaterLevel, at.y},
                                  {0.009F, 0.009F, 0.0005F},
                                  kUp,
                                  kUp,
                                  water + 0.45F * ripple,
                                  std::min(0.8F, 25 * depth)});
        }
    }

    void addBlossom(vec3 middle) {
        blossoms_.push_back(middle);
        const vec3 tint = glm::mix(vec3(1, 0.36F, 0.52F), vec3(1, 0.7F, 0.76F), uniform());
        for (int i = 0; i < 330; ++i) {
            const vec3 outward = direction();
            const vec3 position = middle + vec3(0.11F, 0.065F, 0.11F) * outward * std::sqrt(uniform());
            const vec3 color = glm::mix(tint, vec3(1, 0.9F, 0.9F), 0.6F * uniform());
            daubs_.push_back({position, {0.0048F, 0.0034F, 0.001F}, direction(), {}, color, 0.9F});
        }
    }

    void addBranch(vec3 at, vec3 heading, float length, float radius, int forks) {
        constexpr float kStep = 0.004F;
        const vec3 bend = 0.007F * direction();
        const int steps = static_cast<int>(length / kStep);
        for (int step = 0; step < steps; ++step) {
            const float girth = radius * (1 - 0.28F * static_cast<float>(step) / static_cast<float>(steps));
            for (int i = 0; i < 2 + static_cast<int>(700 * girth); ++i) {
                const vec3 normal = glm::normalize(glm::cross(heading, direction()));
                daubs_.push_back({at + girth * normal,
                                  {0.003F, 0.003F, 0.012F},
                                  heading,
                                  normal,
                                  uniform(0.6F, 1.5F) * vec3(0.17F, 0.1F, 0.07F)});
            }
            heading = glm::normalize(heading + bend);
            at += kStep * heading;
        }
        if (forks <= 1)
            addBlossom(at);
        const int children = forks == 0 ? 0 : forks >= 5 || uniform() < 0.25F ? 3 : 2;
        const vec3 side = glm::normalize(glm::cross(heading, direction()));
        for (int child = 0; child < children; ++child) {
            const vec3 spread =
                glm::angleAxis(kTurn * static_cast<float>(child) / static_cast<float>(children), heading) *
                side;
            const vec3 next = glm::normalize(heading + uniform(0.55F, 0.85F) * spread +
                                             (0.22F - 0.3F * std::min(heading.y, 0.0F)) * kUp);
            addBranch(at, next, length * uniform(0.62F, 0.82F), radius * 0.64F, forks - 1);
        }
    }

    /// A petal spirals down on the breeze, lies a while and fades away. Each step of its way is a daub that
    /// follows a cubic for a part of the loop.
    void addPetal() {
        constexpr int kSteps = 16;
        constexpr float kStepSeconds = kLoopSeconds / kSteps;
        const vec3 origin = blossoms_[random_() % blossoms_.size()] + 0.06F * direction();
        const vec2 above(origin.x, origin.z);
        vec2 landing = above + vec2(uniform(0.4F, 1.2F), uniform(-0.2F, 0.6F));
        // Beyond the island's edge it would come to rest in the air.
        landing *= std::min(1.0F, uniform(0.85F, 1.15F) / glm::length(landing));
        const float sway = uniform(0.015F, 0.05F);
        const float pace = uniform(1.5F, 3);
        const float phase = uniform(0, kTurn);
        const float fallSeconds = uniform(5, 6.5F);
        const auto over = [&](float seconds) {
            const float angle = phase + pace * seconds;
            return glm::mix(above, landing, seconds / fallSeconds) +
                   sway * vec2(std::cos(angle), std::sin(angle));
        };
        const float rest = std::max(groundHeight(over(fallSeconds)) + 0.03F, kWaterLevel + 0.003F);
        const auto placeAt = [&](float seconds) {
            const float aloft = std::min(seconds, fallSeconds);
            return vec3(over(aloft).x, glm::mix(origin.y, rest, aloft / fallSeconds), over(aloft).y);
        };
        const auto axisAt = [&](float seconds) {
            const float angle = phase + pace * std::min(seconds, fallSeconds);
            const float tilt = 1.4F * std::clamp(fallSeconds - seconds, 0.0F, 1.0F);
            return glm::normalize(kUp + tilt * vec3(std::cos(angle), 0, std::sin(angle)));
        };
        const auto velocityAt = [&](float seconds) {
            return (placeAt(seconds + 0.01F) - placeAt(seconds - 0.01F)) / 0.02F;
        };

        const vec3 color = glm::mix(vec3(1, 0.33F, 0.5F), vec3(1, 0.72F, 0.8F), uniform());
        const auto firstStep = static_cast<int>(random_() % kSteps);
        for (int step = 0; step < kSteps; ++step) {
            const float from = kStepSeconds * static_cast<float>(step);
            const float to = from + kStepSeconds;
            const double start = kStepSeconds * static_cast<float>((firstStep + step) % kSteps);
            // This is the Hermite cubic that has the path's place and velocity at both ends of the step.
            const vec3 mean = (placeAt(to) - placeAt(from)) / kStepSeconds;
            const Drift drift{
                .time = start,
                .start = start,
                .end = start + kStepSeconds,
                .fade = step == kSteps - 1 ? kStepSeconds / 3 : Motion{}.fade,
                .velocity = velocityAt(from),
                .acceleration = (3.0F * mean - 2.0F * velocityAt(from) - velocityAt(to)) / kStepSeconds,
                .jerk = (velocityAt(from) + velocityAt(to) - 2.0F * mean) / (kStepSeconds * kStepSeconds),
                .lastAxis = axisAt(to)};
            daubs_.push_back(
                {placeAt(from), {0.009F, 0.006F, 0.001F}, axisAt(from), {}, color, 0.95F, drift});
        }
    }

    void addGlints() {
        constexpr float kFade = 0.3F;
        constexpr double kReach = 3.5 * kFade;
        for (int i = 0; i < 12'000; ++i) {
            const vec2 at = spot();
            const double peak = uniform(0, kLoopSeconds);
            if (groundHeight(at) > kWaterLevel - 0.03F)
                continue;
            // A glint that straddles the end of the loop is added at both ends.
            for (const double time : {peak - kLoopSeconds, peak, peak + kLoopSeconds})
                if (time + kReach > 0 && time - kReach < kLoopSeconds)
                    daubs_.push_back({{at.x, kWaterLevel + 0.004F, at.y},
                                      {0.014F, 0.004F, 0.0005F},
                                      kUp,
                                      kUp,
                                      vec3(0.85F, 0.95F, 1),
                                      0.6F,
                                      Drift{.time = time,
                                            .start = std::max(time - kReach, 0.0),
                                            .end = std::min(time + kReach, kLoopSeconds),
                                            .fade = kFade,
                                            .velocity = {0.02F, 0, 0.012F},
                                            .lastAxis = kUp}});
        }
    }

    std::mt19937 random_{7};
    std::vector<vec3> blossoms_;
    std::vector<Daub> daubs_;
};

/// The haze records how much the daubs in each small cube dim the light that crosses it.
class Haze {
public:
    explicit Haze(const std::vector<Daub>& daubs) : density_(std::size_t{kSide} * kSide * kSide) {
        for (const Daub& daub : daubs) {
            const vec3 s = daub.size;
            if (const int cell = cellAt(daub.position); cell >= 0 && !daub.drift)
                density_[cell] += 2.2F * daub.opacity * (s.x * s.y + s.y * s.z + s.z * s.x) / (kCell * kCell);
        }
    }

    float lightReaching(vec3 point, vec3 toLight) const {
        float depth = 0;
        for (point += 2.5F * kCell * toLight; depth < 5 && cellAt(point) >= 0; point += kCell * toLight)
            depth += density_[cellAt(point)];
        return std::exp(-depth);
    }

private:
    static constexpr int kSide = 144;
    static constexpr float kCell = 0.025F;

    static int cellAt(vec3 point) {
        const glm::ivec3 cell(glm::floor(point / kCell + kSide / 2.0F));
        const bool inside =
            std::min({cell.x, cell.y, cell.z}) >= 0 && std::max({cell.x, cell.y, cell.z}) < kSide;
        return inside ? (cell.y * kSide + cell.z) * kSide + cell.x : -1;
    }

    std::vector<float> density_;
};

vec3 lit(const Daub& daub, const Haze& haze) {
    const vec3 sun = glm::normalize(vec3(0.55F, 0.72F, 0.5F));
    const bool hasSide = daub.normal != vec3(0);
    const vec3 start = daub.position + 0.04F * daub.normal;
    // A petal would flicker if each step of its way had a shadow of its own.
    const auto lightFrom = [&](vec3 way) {
        return daub.drift && !hasSide ? 0.8F : haze.lightReaching(start, way);
    };
    const float sunlight = (hasSide ? std::max(0.0F, glm::dot(daub.normal, sun)) : 0.8F) * lightFrom(sun);
    const float skylight = 0.55F + 0.45F * lightFrom(glm::normalize(daub.normal + 1.05F * kUp));
    const float fill =
        hasSide ? 0.75F + 0.45F * glm::dot(daub.normal, glm::normalize(vec3(0.7F, 0, 0.4F))) : 1;
    return glm::pow(daub.albedo *
                        (sunlight * vec3(0.85F, 0.76F, 0.58F) + skylight * fill * vec3(0.46F, 0.48F, 0.6F)),
                    vec3(1 / 2.2F));
}

const vec3 kToStoredAxes(1, -1, -1);

std::array<float, 3> stored(vec3 vector) {
    vector *= kToStoredAxes;
    return {vector.x, vector.y, vector.z};
}

glm::quat turnTo(vec3 axis) {
    return {vec3(0, 0, 1), axis * kToStoredAxes};
}

Motion motionOf(const Daub& daub) {
    if (!daub.drift)
        return {};
    const Drift& drift = *daub.drift;
    const glm::quat spin =
        (turnTo(drift.lastAxis) - turnTo(daub.axis)) / static_cast<float>(drift.end - drift.start);
    return {.time = drift.time,
            .start = drift.start,
            .end = drift.end,
            .fade = drift.fade,
            .velocity = stored(drift.velocity),
            .acceleration = stored(drift.acceleration),
            .jerk = stored(drift.jerk),
            .spin = {spin.w, spin.x, spin.y, spin.z}};
}

} // namespace

Splats makeDemoScene() {
    const std::vector<Daub> daubs = Garden().grow();
    const Haze haze(daubs);
    Splats splats{.clip = Clip{.duration = kLoopSeconds}};
    for (const Daub& daub : daubs) {
        const vec3 logScale = glm::log(daub.size);
        const glm::quat turn = turnTo(daub.axis);
        const vec3 dc = (lit(daub, haze) - 0.5F) / kShDc;
        splats.items.push_back({stored(daub.position),
                                {logScale.x, logScale.y, logScale.z},
                                {turn.w, turn.x, turn.y, turn.z},
                                {dc.r, dc.g, dc.b},
                                daub.opacity});
        splats.motions.push_back(motionOf(daub));
    }
    return splats;
}

} // namespace stipple::cli
