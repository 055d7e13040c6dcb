// Times a view's choice among 100,000 leaves of a made-up Streamed SOG, with no device and with all resident.

#include "load/sog_nodes.hpp"
#include "select/cut.hpp"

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
constexpr std::uint64_t kFileSplats = 512 << 10;
constexpr double kTurn = 2 * std::numbers::pi;

class Site final : public TreeSource {
public:
    explicit Site(int side) {
        addNode(glm::ivec2(-side / 2), glm::ivec2(side));
        setRoot(groupOf(SogNodes(index_).tops));
        for (std::uint32_t node = 0; node < root()->nodes.size(); ++node)
            root()->setTable(node, root()->nodes[node].splats > 0 ? 256 : NodePage::kAbsent);
    }

    std::uint64_t batchOf(const Part& /*part*/, int /*step*/) const override { return 0; }
    std::vector<Delivery> fetch(std::span<const Slice> /*slices*/, const Job& /*job*/) override { return {}; }
    bool reopen(const Job& /*job*/) override { return false; }
    std::vector<Surfel> sample(const Job& /*job*/) override { return {}; }

private:
    /// Halves the ground, as a cook does. Leaves have 8,000 to 40,000 splats, and each level half of the
    /// last.
    std::uint32_t addNode(glm::ivec2 first, glm::ivec2 size) {
        const auto number = static_cast<std::uint32_t>(index_.nodes.size());
        StreamedSogIndex::Node& leaf = index_.nodes.emplace_back();
        if (size.x * size.y > 1) {
            const glm::ivec2 half = size.x > size.y ? glm::ivec2(size.x / 2, 0) : glm::ivec2(0, size.y / 2);
            const std::uint32_t front =
                addNode(first, {half.x > 0 ? half.x : size.x, half.y > 0 ? half.y : size.y});
            const std::uint32_t back = addNode(first + half, size - half);
            index_.nodes[number].children = {front, back};
            return number;
        }
        const glm::dvec2 low = kLeafSide * glm::dvec2(first);
        const std::uint64_t finest = 8000 + random_() % 32'000;
        leaf.bounds = {{low.x, -static_cast<double>(1 + random_() % 8), low.y},
                       {low.x + kLeafSide, 0, low.y + kLeafSide}};
        for (std::uint32_t level = 0; level < kLevels; ++level) {
            std::uint64_t& before = index_.counts[level];
            const std::uint64_t splats = finest >> (level == kLevels - 1 ? 10 : level);
            leaf.levels.push_back({level,
                                   static_cast<std::uint32_t>(before / kFileSplats * kLevels + level),
                                   {before % kFileSplats, splats}});
            before += splats;
        }
        return number;
    }

    StreamedSogIndex index_{.counts = std::vector<std::uint64_t>(kLevels)};
    std::mt19937 random_{1};
};

Camera cameraAt(const glm::dvec3& eye, double yaw, double downward = 0.05) {
    Camera camera{.width = 1920, .height = 1080};
    camera.setFieldOfView(45);
    camera.lookAt(toArray(eye), toArray(eye + glm::dvec3(std::sin(yaw), downward, std::cos(yaw))),
                  {0, -1, 0});
    return camera;
}

/// A path gives the camera at a time in seconds. The paths move at walking to driving speed.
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
constexpr std::uint64_t kBudget = 6'000'000;

} // namespace

int main() try {
    constexpr int kSide = 317;
    const Site site(kSide);
    fmt::print("| {} leaves | Nodes drawn | Median, ms | 99th percentile, ms |\n|---|--:|--:|--:|\n",
               kSide * kSide);
    std::vector paths = kPaths;
    paths.emplace_back("Sees all", [](double t) { return cameraAt({20 * t, -4500, -1500}, 0, 3); });
    for (const auto& [name, path] : paths) {
        Cut cut;
        std::vector<double> times;
        std::size_t drawn = 0;
        for (int frame = 0; frame < 10 * kFramesPerSecond; ++frame) {
            const Camera camera = path(static_cast<double>(frame) / kFramesPerSecond);
            const auto start = std::chrono::steady_clock::now();
            const std::array instances{TreeInstance{.root = site.root()}};
            cut.advance(instances, {&camera, 1}, {.budget = kBudget, .seconds = 1.0F / kFramesPerSecond});
            std::vector<Request> requests;
            cut.addRequests(0, true, requests);
            times.push_back(
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
            drawn += cut.drawn(0).size();
        }
        std::ranges::sort(times);
        fmt::print("| {} | {} | {:.2f} | {:.2f} |\n", name, drawn / times.size(), times[times.size() / 2],
                   times[times.size() * 99 / 100]);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
