// Measures the host's choices on a made-up site of leaves, with no device and with loads that take no time.
// docs/performance.md explains each table.

#include "render/wishlist.hpp"
#include "select/leaf_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <numbers>
#include <random>

namespace {

using namespace stipple;

constexpr double kLeafSide = 10;
constexpr std::uint32_t kLevels = 8;
constexpr std::uint64_t kBytesPerSplat = 32;
constexpr double kTurn = 2 * std::numbers::pi;

using Inputs = std::vector<LeafTree::LeafInput>;

/// Halves the ground, as a cook does. Leaves have 8,000 to 40,000 splats, and each level half of the last.
void addLeaves(glm::ivec2 first, glm::ivec2 size, std::mt19937& random, Inputs& leaves) {
    if (size.x * size.y > 1) {
        const glm::ivec2 half = size.x > size.y ? glm::ivec2(size.x / 2, 0) : glm::ivec2(0, size.y / 2);
        addLeaves(first, {half.x > 0 ? half.x : size.x, half.y > 0 ? half.y : size.y}, random, leaves);
        addLeaves(first + half, size - half, random, leaves);
        return;
    }
    const glm::dvec2 low = kLeafSide * glm::dvec2(first);
    const auto splats = static_cast<std::uint32_t>(8000 + random() % 32'000);
    LeafTree::LeafInput& leaf = leaves.emplace_back();
    leaf.bounds = {{low.x, -static_cast<double>(1 + random() % 8), low.y},
                   {low.x + kLeafSide, 0, low.y + kLeafSide}};
    for (std::uint32_t level = kLevels; level-- > 0;)
        leaf.levels.emplace_back(level, splats >> (level == kLevels - 1 ? 10 : level));
}

struct Site {
    static Inputs inputsOf(int side) {
        std::mt19937 random(1);
        Inputs leaves;
        addLeaves(glm::ivec2(-side / 2), glm::ivec2(side), random, leaves);
        return leaves;
    }

    explicit Site(const Inputs& leaves) : tree(leaves), held(tree.size()) {
        for (const LeafTree::LeafInput& leaf : leaves) {
            std::vector<std::uint64_t> bytes;
            for (const auto& [level, splats] : leaf.levels)
                bytes.push_back(splats * kBytesPerSplat);
            catalogue.addPart({(toGlm(leaf.bounds.min) + toGlm(leaf.bounds.max)) / 2.0, kLeafSide / 2},
                              bytes);
        }
    }

    LeafTree tree;
    HeldSteps held;
    Catalogue catalogue{false};
};

Camera cameraAt(const glm::dvec3& eye, double yaw, double downward = 0.05) {
    Camera camera{.width = 1920, .height = 1080};
    camera.setFieldOfView(45);
    camera.lookAt(toArray(eye), toArray(eye + glm::dvec3(std::sin(yaw), downward, std::cos(yaw))),
                  {0, -1, 0});
    return camera;
}

/// By the second, at walking to driving speed.
using Path = std::function<Camera(double)>;

const std::vector<std::pair<const char*, Path>> kPaths{
    {"Looks around", [](double t) { return cameraAt({t, -2, 0}, t * kTurn / 8); }},
    {"Walks and glances", [](double t) { return cameraAt({0, -2, 3 * t}, 1.3 * std::sin(t * kTurn / 6)); }},
    {"There and back",
     [](double t) {
         return cameraAt({0, -2, 60 * std::sin(t * kTurn / 20)},
                         kTurn / 4 * (1 - std::tanh(6 * std::cos(t * kTurn / 20))));
     }},
    {"Orbits",
     [](double t) { return cameraAt({-60 * std::sin(t / 2), -20, -60 * std::cos(t / 2)}, t / 2, 0.33); }},
    {"Rises and dives",
     [](double t) { return cameraAt({2 * t, -3 * std::exp(2 - 2 * std::cos(t * kTurn / 12)), 0}, 0, 0.6); }}};

constexpr int kFramesPerSecond = 60;
constexpr std::uint64_t kBudget = 3'000'000;

void advance(LeafChoice& choice, const Camera& camera, std::uint64_t budget) {
    choice.viewers = {{camera, {}, 1}};
    LeafChoice::advance(std::array{&choice}, {.budget = budget, .margin = 0.1F});
}

void timeSelection() {
    Site site(Site::inputsOf(317));
    for (std::uint32_t leaf = 0; leaf < site.tree.size(); ++leaf)
        site.held.set(leaf, stepsBefore(kLevels));
    fmt::print("| {} leaves | In view | Median, ms | 99th percentile, ms |\n|---|--:|--:|--:|\n",
               site.tree.size());
    std::vector paths = kPaths;
    paths.emplace_back("Sees all", [](double t) { return cameraAt({20 * t, -4500, -1500}, 0, 3); });
    for (const auto& [name, path] : paths) {
        LeafChoice choice(site.tree, site.held);
        std::vector<double> times;
        std::size_t inView = 0;
        for (int frame = 0; frame < 10 * kFramesPerSecond; ++frame) {
            const Camera camera = path(static_cast<double>(frame) / kFramesPerSecond);
            const auto start = std::chrono::steady_clock::now();
            advance(choice, camera, 2 * kBudget);
            Wishlist wishlist;
            wishlist.addLeaves(0, choice);
            times.push_back(
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
            inView += wishlist.demands.size();
        }
        std::ranges::sort(times);
        fmt::print("| {} | {} | {:.2f} | {:.2f} |\n", name, inView / times.size(), times[times.size() / 2],
                   times[times.size() * 99 / 100]);
    }
}

/// What is wanted always has room here, so two ways of evicting draw the same pictures once all has come.
struct Toll {
    double bytes = 0;

    /// What is seen until then: the pixels that wait for each fetch, times the levels that they are short of.
    double blur = 0;
};

Toll tollOf(Site& site, const Path& path, std::uint64_t capacity, SpareValue valueOf) {
    LeafChoice choice(site.tree, site.held);
    Holdings holdings(site.catalogue);
    Toll toll;
    for (std::uint32_t frame = 0; frame < 40 * kFramesPerSecond; frame += 2) {
        const Camera camera = path(static_cast<double>(frame) / kFramesPerSecond);
        advance(choice, camera, kBudget);
        holdings.beginWishes(frame);
        holdings.gazes = {{toGlm(camera.position), toGlm(camera.rotation)[2]}};
        holdings.wantsSurround = true;
        for (const auto& [firstLeaf, steps, worths] : choice.wishes())
            for (std::uint32_t i = 0; i < steps.size(); ++i)
                holdings.add({{firstLeaf + i, stepBit(0) | stepBit(steps[i])}, worths[i]});
        const Plan plan = planResidency(std::array{&holdings}, capacity, valueOf);
        for (const auto& [asset, slice] : plan.drops)
            holdings.parts[slice.part].held &= ~slice.steps;
        for (const auto& [asset, slice] : plan.loads) {
            Holdings::Part& part = holdings.parts[slice.part];
            if (part.held != 0)
                toll.blur +=
                    std::exp2(double{part.worth}) * std::max(finestOf(part.wanted) - finestOf(part.held), 0);
            toll.bytes += static_cast<double>(site.catalogue.bytesOf(slice));
            part.held |= slice.steps;
        }
    }
    return toll;
}

void compareEvictions() {
    Site site(Site::inputsOf(64));
    fmt::print("| Bytes and blur, of farthest-first's | Pool of 1.5 budgets | 3 | 6 |\n|---|--:|--:|--:|\n");
    for (const auto& [name, path] : kPaths) {
        fmt::print("| {} |", name);
        for (const std::uint64_t halves : {3, 6, 12}) {
            const std::uint64_t capacity = halves * kBudget * kBytesPerSplat / 2;
            const Toll ours = tollOf(site, path, capacity, benefitPerByte);
            const Toll plain = tollOf(site, path, capacity, nearness);
            fmt::print(" {:.2f}, {:.2f} |", ours.bytes / plain.bytes, ours.blur / plain.blur);
        }
        fmt::print("\n");
    }
}

} // namespace

int main() try {
    timeSelection();
    fmt::print("\n");
    compareEvictions();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
