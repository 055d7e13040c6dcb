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

/// Prints a line for each frame that brought something, until the view has settled.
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

/// Returns the camera at `share` of a flight from the first camera to the last, which goes ever faster.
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

long processMiB() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss >> 10;
}

/// Returns the share of the pixels that a still covers well and a live frame hardly does.
double shareOfHoles(const std::vector<float>& still, const std::vector<float>& live) {
    std::size_t holes = 0;
    for (std::size_t alpha = 3; alpha < still.size(); alpha += 4)
        holes += still[alpha] > 0.9F && live[alpha] < 0.3F;
    return 4 * static_cast<double>(holes) / static_cast<double>(still.size());
}

/// Returns the bytes that the coarsest picture without a hole needs. A live view has read more by the time
/// that it shows one, since it goes on loading while it draws.
std::uint64_t bytesOfCoarsest(const Device& device, const std::string& source, const Camera& camera) {
    Scene scene(device, {.memory = kGiB});
    scene.addSource(source);
    View(scene, {.debug = {.levelMode = LevelMode::coarseOnly}}).settle(camera);
    return scene.bytesRead();
}

/// Prints what it takes to get a picture without a hole, one of 100,000 splats, and the one that the view
/// wants.
void firstPicture(const std::string& source, const Camera& camera) {
    const Device device;
    // The device counts as open once its shaders are compiled.
    Scene warm(device);
    warm.add(warm.upload({.items = {Splat{}}}));
    View(warm).draw(camera);

    const Clock::time_point start = Clock::now();
    Scene scene(device, {.memory = kGiB});
    scene.addSource(source);
    View view(scene, {.debug = {.noFades = true}});
    fmt::print("| {} |", source);
    FrameStats stats = view.draw(camera);
    for (const std::uint64_t least : {std::uint64_t{1}, std::uint64_t{100'000}, UINT64_MAX}) {
        while (!stats.settled && stats.drawn < least)
            stats = view.draw(camera);
        fmt::print(" {} splats, {:.2f} MB, {:.0f} ms |", stats.drawn,
                   static_cast<double>(scene.bytesRead()) / 1e6, millisecondsSince(start));
    }
    fmt::print(" {} MiB |", processMiB());
    fmt::print(" the first needs {} kB |\n", bytesOfCoarsest(device, source, camera) / 1000);
}

/// With a `rate` of 0 the frames follow each other at once.
void flight(const std::string& source, const std::vector<Camera>& cameras, int frames, double rate) {
    const Device device;
    Scene scene(device, {.memory = kGiB});
    scene.addSource(source);
    View view(scene);
    view.settle(cameras.front());
    std::vector<double> times;
    std::vector<double> gpuTimes;
    std::vector<double> cpuTimes;
    std::vector<double> selectTimes;
    std::vector<std::uint64_t> drawn;
    FrameStats most;
    const Clock::time_point first = Clock::now();
    for (int frame = 0; frame < frames; ++frame) {
        while (rate > 0 && millisecondsSince(first) < 1000 * frame / rate)
            std::this_thread::yield();
        const Clock::time_point start = Clock::now();
        const FrameStats stats = view.draw(along(cameras, frame / (frames - 1.0)));
        times.push_back(millisecondsSince(start));
        gpuTimes.push_back(stats.gpuMs);
        cpuTimes.push_back(stats.cpuMs);
        selectTimes.push_back(stats.selectMs);
        drawn.push_back(stats.drawn);
        most.gpuBytes = std::max(most.gpuBytes, stats.gpuBytes);
        most.overflow = std::max(most.overflow, stats.overflow);
        most.streaming.emptyParts = std::max(most.streaming.emptyParts, stats.streaming.emptyParts);
    }
    std::ranges::sort(drawn);
    fmt::print(
        "{}: wall {}; GPU {}; CPU {}; choice {}; {} splats at the median; overflow {}; empty parts {}; "
        "GPU {} MiB, process {} MiB, read {} MiB\n",
        device.name(), spreadOf(times), spreadOf(gpuTimes), spreadOf(cpuTimes), spreadOf(selectTimes),
        drawn[drawn.size() / 2], most.overflow, most.streaming.emptyParts, most.gpuBytes >> 20, processMiB(),
        scene.bytesRead() >> 20);
}

/// Compares squares down the middle of a picture with the reference, since all of it would be too many
/// splats. Returns the PSNR of the picture, and of the same squares with every splat.
std::pair<double, double> psnrOfCrops(const Scene& whole, const Camera& camera, const Image& image) {
    constexpr int kSide = 96;
    Image crops{kSide, 0};
    Image fulls{kSide, 0};
    Image references{kSide, 0};
    for (int top = camera.height / 8; top + kSide <= camera.height; top += camera.height / 4) {
        const int left = (camera.width - kSide) / 2;
        Camera crop = camera;
        crop.crop(left, top, kSide, kSide);
        std::ranges::copy(referenceOf(whole, crop).rgba, std::back_inserter(references.rgba));
        std::ranges::copy(referenceOf(whole, crop, 1).rgba, std::back_inserter(fulls.rgba));
        for (std::ptrdiff_t y = top; y < top + kSide; ++y)
            std::copy_n(image.rgba.begin() + 4 * (y * image.width + left), 4 * kSide,
                        std::back_inserter(crops.rgba));
    }
    return {psnrOf(references, crops), psnrOf(references, fulls)};
}

/// Stops the flight now and then, to compare its frame with a still, and that with the reference.
void stills(const std::string& source, const std::vector<Camera>& cameras, int frames) {
    constexpr int kStills = 6;
    const Device device;
    Scene scene(device, {.memory = kGiB});
    Scene other(device, {.memory = kGiB});
    Scene whole(device, {.memory = 48 * kGiB});
    for (Scene* each : {&scene, &other, &whole})
        each->addSource(source);
    View live(scene, {.keepLayer = true});
    View still(other, {.keepLayer = true});
    live.settle(cameras.front());
    for (int frame = 0, number = 0; frame < frames; ++frame) {
        const Camera camera = along(cameras, frame / (frames - 1.0));
        live.draw(camera);
        if (frame < (frames - 1) * number / (kStills - 1))
            continue;
        const std::uint64_t drawn = still.settle(camera).drawn;
        const std::string name = fmt::format("flight-{}.png", number++);
        writePng(still.image(), name);
        const auto [own, full] = psnrOfCrops(whole, camera, still.image());
        fmt::print("{}: {} splats, {:.1f} dB on crops, and {:.1f} at full; the live frame has holes in "
                   "{:.3f}% of its pixels\n",
                   name, drawn, own, full, 100 * shareOfHoles(still.layer(), live.layer()));
        std::fflush(stdout);
    }
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() >= 3 && arguments[0] == "opening") {
        opening(arguments[1], readCameras(arguments[2]).back(), arguments.size() > 3 ? arguments[3] : "");
    } else if (arguments.size() == 3 && arguments[0] == "qualities") {
        qualities(arguments[1], readCameras(arguments[2]));
    } else if (arguments.size() == 3 && arguments[0] == "first") {
        firstPicture(arguments[1], readCameras(arguments[2]).back());
    } else if (arguments.size() == 5 && arguments[0] == "flight") {
        flight(arguments[1], readCameras(arguments[2]), std::max(std::stoi(arguments[3]), 2),
               std::stod(arguments[4]));
    } else if (arguments.size() == 4 && arguments[0] == "stills") {
        stills(arguments[1], readCameras(arguments[2]), std::max(std::stoi(arguments[3]), 2));
    } else {
        fmt::print(
            stderr,
            "usage: stream_scene opening SOURCE CAMERAS [REFERENCE], qualities SOURCE CAMERAS, first SOURCE "
            "CAMERAS, flight SOURCE CAMERAS FRAMES RATE, or stills SOURCE CAMERAS FRAMES\n");
        return 2;
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
