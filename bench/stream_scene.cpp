// Measures a streamed scene through the public API. docs/performance.md explains each command.

#include "pictures.hpp"

#include <stipple/view.hpp>

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

namespace {

using namespace stipple;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t kGiB = 1 << 30;

double millisecondsSince(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Image still(const Device& device, const std::string& source, const Camera& camera) {
    Scene scene(device);
    scene.addSource(source);
    View view(scene, {.detail = {.quality = Quality::full}});
    view.settle(camera);
    return view.image();
}

/// A line for each frame that brought something, until the view has settled.
void opening(const std::string& source, const Camera& camera, const std::string& reference) {
    const Device device;
    const Image full = reference.empty() ? Image{} : still(device, reference, camera);
    fmt::print("ms,bytes,emptyParts,drawn,psnr\n");
    const Clock::time_point start = Clock::now();
    Scene scene(device, {.pageAbove = 0});
    scene.addSource(source);
    View view(scene, {.debug = {.noFades = true}});
    for (std::uint64_t printed = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        const FrameStats stats = view.draw(camera);
        // What has come during the frame counts against it.
        const std::uint64_t bytes = scene.bytesRead();
        if (std::exchange(printed, bytes + stats.drawn) != bytes + stats.drawn || stats.settled)
            fmt::print("{:.0f},{},{},{},{:.2f}\n", millisecondsSince(start), bytes,
                       stats.streaming.emptyParts, stats.drawn,
                       full.rgba.empty() ? 0 : compareImages(full, view.image()).psnr);
        std::fflush(stdout);
        if (stats.settled)
            return;
    }
}

/// Each camera opens the scene anew, at its own size and at a quarter of that.
void qualities(const std::string& source, const std::vector<Camera>& cameras) {
    const Device device;
    fmt::print("| View | `high` | `medium` | `low` |\n|---|--:|--:|--:|\n");
    for (Camera camera : cameras) {
        for (const int shrinking : {1, 4}) {
            camera.resize(camera.width / shrinking, camera.height / shrinking);
            const Image full = still(device, source, camera);
            fmt::print("| {}, {}x{} |", camera.name, camera.width, camera.height);
            for (const Quality quality : {Quality::high, Quality::medium, Quality::low}) {
                Scene scene(device);
                scene.addSource(source);
                View view(scene, {.detail = {.quality = quality}});
                const std::uint64_t drawn = view.settle(camera).drawn;
                fmt::print(" {}k, {:.1f} dB |", drawn / 1000, compareImages(full, view.image()).psnr);
            }
            fmt::print("\n");
        }
    }
}

/// From the first camera to the last, ever faster.
Camera along(const std::vector<Camera>& cameras, double share) {
    const auto aheadOf = [](const Camera& camera) { return Transform{camera.rotation}.apply(Vec3{0, 0, 1}); };
    const Camera& from = cameras.front();
    const Camera& to = cameras.back();
    const double travelled = std::expm1(5 * share) / std::expm1(5);
    Vec3 position{};
    Vec3 target{};
    for (int axis = 0; axis < 3; ++axis) {
        position[axis] = std::lerp(from.position[axis], to.position[axis], travelled);
        target[axis] = position[axis] + std::lerp(aheadOf(from)[axis], aheadOf(to)[axis], share);
    }
    Camera camera = from;
    camera.lookAt(position, target, Transform{from.rotation}.apply(Vec3{0, -1, 0}));
    return camera;
}

std::string spreadOf(std::vector<double> times) {
    std::ranges::sort(times);
    return fmt::format("{:.2f} ms at the median, {:.2f} at the 99th percentile", times[times.size() / 2],
                       times[times.size() * 99 / 100]);
}

/// The same frames with five times the budget share the scene's tiers, so they cannot tell whether those are
/// too coarse. This can. It takes the middle of the picture, since all of it would be too many splats.
double psnrOfMiddle(const Device& device, const std::string& source, Camera camera, const Image& image) {
    constexpr int kShrinking = 10;
    camera.width /= kShrinking;
    camera.height /= kShrinking;
    Image middle{camera.width, camera.height};
    for (int y = 0; y < middle.height; ++y) {
        const std::ptrdiff_t row = y + (image.height - middle.height) / 2;
        const auto first = image.rgba.begin() + 4 * (row * image.width + (image.width - middle.width) / 2);
        std::copy_n(first, 4 * middle.width, std::back_inserter(middle.rgba));
    }
    Scene scene(device, {.memory = 32 * kGiB, .pageAbove = 0});
    scene.addSource(source);
    return compareImages(referenceOf(scene, camera, 8), middle).psnr;
}

void flight(const std::string& source, const std::vector<Camera>& cameras, int frames) {
    constexpr int kStills = 5;
    const Device device;
    const Clock::time_point opened = Clock::now();
    Scene scene(device, {.memory = 2 * kGiB});
    scene.addSource(source);
    const double openingMs = millisecondsSince(opened);
    View view(scene);
    const std::uint64_t budget = view.settle(cameras.front()).budget.capacity;

    std::vector<double> times;
    std::vector<double> gpuTimes;
    FrameStats most;
    for (int frame = 0; frame < frames; ++frame) {
        const Clock::time_point start = Clock::now();
        const FrameStats stats = view.draw(along(cameras, frame / (frames - 1.0)));
        times.push_back(millisecondsSince(start));
        gpuTimes.push_back(stats.gpuMs);
        most.gpuBytes = std::max(most.gpuBytes, stats.gpuBytes);
        most.overflow = std::max(most.overflow, stats.overflow);
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{}: index {:.0f} ms; wall {}; GPU {}; overflow {}; GPU {} MiB, process {} MiB, read {} MiB\n",
               device.name(), openingMs, spreadOf(times), spreadOf(gpuTimes), most.overflow,
               most.gpuBytes >> 20, usage.ru_maxrss >> 10, scene.bytesRead() >> 20);
    std::fflush(stdout);

    Scene roomy(device, {.memory = 32 * kGiB});
    roomy.addSource(source);
    View generous(roomy, {.detail = {.budget = 5 * budget}});
    for (int number = 0; number < kStills; ++number) {
        const Camera camera = along(cameras, number / (kStills - 1.0));
        view.settle(camera);
        generous.settle(camera);
        writePng(view.image(), fmt::format("flight-{}.png", number));
        fmt::print("flight-{}.png: {:.1f} dB\n", number, compareImages(generous.image(), view.image()).psnr);
        std::fflush(stdout);
    }
    fmt::print("the middle of the last: {:.1f} dB against the reference\n",
               psnrOfMiddle(device, source, along(cameras, 1), view.image()));
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() >= 3 && arguments[0] == "opening") {
        opening(arguments[1], readCameras(arguments[2]).back(), arguments.size() > 3 ? arguments[3] : "");
    } else if (arguments.size() == 3 && arguments[0] == "qualities") {
        qualities(arguments[1], readCameras(arguments[2]));
    } else if (arguments.size() == 4 && arguments[0] == "flight") {
        flight(arguments[1], readCameras(arguments[2]), std::max(std::stoi(arguments[3]), 2));
    } else {
        fmt::print(stderr, "usage: stream_scene opening SOURCE CAMERAS [REFERENCE], qualities SOURCE "
                           "CAMERAS, or flight SOURCE CAMERAS FRAMES\n");
        return 2;
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
