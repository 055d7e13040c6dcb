// Draws a seeded path live under low ceilings: with each way of evicting, and with room to evict nothing.
// docs/performance.md has the results.

#include "pictures.hpp"
#include "select/budget.hpp"

#include <stipple/view.hpp>

#include <fmt/format.h>
#include <glm/glm.hpp>

#include <algorithm>
#include <deque>
#include <random>

namespace {

using namespace stipple;

constexpr double kFramesPerSecond = 30;
constexpr int kFrames = 900;
constexpr int kFramesPerScore = 6;

/// The PSNR is capped, or one picture that is nearly the same would outweigh many others.
constexpr double kMostPsnr = 60;

/// Returns the path of a visitor who turns, walks and stands, in bouts of up to three seconds. With every
/// third seed the camera circles the visitor from above instead. -y is up.
std::vector<Camera> visitOf(const Bounds& site, Camera camera, unsigned seed) {
    std::mt19937 random(seed);
    const auto between = [&](double low, double high) {
        return std::lerp(low, high, static_cast<double>(random()) * 0x1p-32);
    };
    const auto oftenNone = [&](double value) { return between(0, 1) < 0.35 ? 0 : value; };
    const glm::dvec2 low(site.min[0], site.min[2]);
    const glm::dvec2 high(site.max[0], site.max[2]);
    const double size = glm::distance(low, high);
    const double height = camera.position[1];

    glm::dvec2 place = glm::mix(low, high, between(0.3, 0.7));
    double yaw = between(0, 6);
    glm::dvec2 turnAndPace(0);
    glm::dvec2 intended(0);
    std::vector<Camera> cameras;
    for (int frame = 0, boutEnd = 0; frame < kFrames; ++frame) {
        if (frame == boutEnd) {
            boutEnd += static_cast<int>(between(0.5, 3) * kFramesPerSecond);
            intended.x = oftenNone(between(-1.5, 1.5));
            intended.y = oftenNone(between(-0.02, 0.06) * size);
        }
        turnAndPace = glm::mix(turnAndPace, intended, 0.2);
        yaw += turnAndPace.x / kFramesPerSecond;
        const glm::dvec2 ahead(std::sin(yaw), std::cos(yaw));
        place = glm::clamp(place + ahead * turnAndPace.y / kFramesPerSecond, glm::mix(low, high, 0.15),
                           glm::mix(low, high, 0.85));
        const bool circles = seed % 3 == 0;
        const glm::dvec2 eye = place - ahead * size / (circles ? 8.0 : 1000.0);
        camera.lookAt({eye.x, height - (circles ? size / 16 : 0), eye.y}, {place.x, height, place.y},
                      {0, -1, 0});
        cameras.push_back(camera);
    }
    return cameras;
}

struct Run {
    Run(const Device& device, const std::string& source, std::uint64_t ceiling, const ViewOptions& options)
        : scene(device, {.memory = ceiling, .pageAbove = 0}), view(scene, options) {
        scene.addSource(source);
    }

    double storedMiB() const { return static_cast<double>(last.heldBytes + last.evictedBytes) / (1 << 20); }

    Scene scene;
    View view;
    StreamingStats last;
    double psnr = 0;
};

/// The runs take turns frame by frame, so that each has the same time to fetch in.
void compare(const std::string& source, const Camera& start, unsigned seed,
             std::span<const std::string> ceilings) {
    const Device device;
    Scene whole(device);
    const std::vector cameras = visitOf(whole.splatBounds(whole.addSource(source).front()), start, seed);
    View full(whole, {.detail = {.quality = Quality::full}});
    std::deque<Run> runs;
    for (const std::string& mebibytes : ceilings) {
        const std::uint64_t ceiling = std::stoull(mebibytes) << 20;
        const DetailOptions detail{.budget = budgetOf({}, Profile::desktop, ceiling, 1, false)};
        runs.emplace_back(device, source, ceiling, ViewOptions{.detail = detail});
        runs.emplace_back(device, source, ceiling,
                          ViewOptions{.detail = detail, .debug = {.evictFarthest = true}});
        runs.emplace_back(device, source, 0, ViewOptions{.detail = detail});
    }
    for (Run& run : runs)
        run.view.settle(cameras.front());

    for (int frame = 0; frame < kFrames; ++frame) {
        for (Run& run : runs)
            run.last = run.view.draw(cameras[frame]).streaming;
        if ((frame + 1) % kFramesPerScore != 0)
            continue;
        full.settle(cameras[frame]);
        const Image reference = full.image();
        for (Run& run : runs)
            run.psnr += std::min(psnrOf(reference, run.view.image()), kMostPsnr) * kFramesPerScore / kFrames;
    }
    for (std::size_t i = 0; i < ceilings.size(); ++i) {
        const Run& ours = runs[3 * i];
        const Run& farthest = runs[3 * i + 1];
        const Run& roomy = runs[3 * i + 2];
        fmt::print("{},{},{},{:.0f},{:.0f},{:.0f},{:.2f},{:.2f},{:.2f}\n", seed, ceilings[i],
                   ours.last.capacity >> 20, ours.storedMiB(), farthest.storedMiB(), roomy.storedMiB(),
                   ours.psnr, farthest.psnr, roomy.psnr);
    }
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() < 4) {
        fmt::print(stderr, "usage: stream_evict SOURCE CAMERAS SEED CEILING_MIB...\n");
        return 2;
    }
    Camera start = readCameras(arguments[1]).front();
    start.resize(start.width / 2, start.height / 2);
    fmt::print("seed,ceilingMiB,cacheMiB,oursMiB,farthestMiB,roomyMiB,oursPsnr,farthestPsnr,roomyPsnr\n");
    compare(arguments[0], start, std::stoi(arguments[2]), std::span(arguments).subspan(3));
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
