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

/// A splat before it is lit, in a frame with y up.
struct Daub {
    vec3 position;
    vec3 size; ///< Its z lies along `axis`.
    vec3 axis;
    vec3 normal; ///< Zero for what takes light from all sides.
    vec3 albedo;
    float opacity = 1;
};

class Garden {
public:
    std::vector<Daub> grow() {
        addMeadow();
        addRock();
        addPond();
        const vec3 root(-0.35F, groundHeight({-0.35F, -0.15F}) - 0.03F, -0.15F);
        addBranch(root, glm::normalize(vec3(0.12F, 1, 0)), 0.46F, 0.075F, 6);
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

    /// A point on the island's outline, drawn in toward the middle by `share`.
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

    std::mt19937 random_{7};
    std::vector<Daub> daubs_;
};

/// How much the daubs in each small cube dim the light that crosses it.
class Haze {
public:
    explicit Haze(const std::vector<Daub>& daubs) : density_(std::size_t{kSide} * kSide * kSide) {
        for (const Daub& daub : daubs) {
            const vec3 s = daub.size;
            if (const int cell = cellAt(daub.position); cell >= 0)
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
    const float sunlight =
        (hasSide ? std::max(0.0F, glm::dot(daub.normal, sun)) : 0.8F) * haze.lightReaching(start, sun);
    const float skylight =
        0.55F + 0.45F * haze.lightReaching(start, glm::normalize(daub.normal + 1.05F * kUp));
    const float fill =
        hasSide ? 0.75F + 0.45F * glm::dot(daub.normal, glm::normalize(vec3(0.7F, 0, 0.4F))) : 1;
    return glm::pow(daub.albedo *
                        (sunlight * vec3(0.85F, 0.76F, 0.58F) + skylight * fill * vec3(0.46F, 0.48F, 0.6F)),
                    vec3(1 / 2.2F));
}

} // namespace

Splats makeDemoScene() {
    const std::vector<Daub> daubs = Garden().grow();
    const Haze haze(daubs);
    const vec3 toStoredAxes(1, -1, -1);
    Splats splats;
    for (const Daub& daub : daubs) {
        const vec3 position = daub.position * toStoredAxes;
        const vec3 logScale = glm::log(daub.size);
        const glm::quat turn(vec3(0, 0, 1), daub.axis * toStoredAxes);
        const vec3 dc = (lit(daub, haze) - 0.5F) / kShDc;
        splats.items.push_back({{position.x, position.y, position.z},
                                {logScale.x, logScale.y, logScale.z},
                                {turn.w, turn.x, turn.y, turn.z},
                                {dc.r, dc.g, dc.b},
                                daub.opacity});
    }
    return splats;
}

} // namespace stipple::cli
