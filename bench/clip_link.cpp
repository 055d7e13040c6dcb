// clip_link play|seek URL FILE CAMERAS.json SECONDS
//
// Watches a clip at URL in real time, at 60 frames a second under a ceiling of 512 MiB. FILE is the same clip
// on this machine. `play` compares the pictures with exact ones, and `seek` jumps to random moments. Each
// prints one line of JSON. clip_link.py runs it over links of several rates.

#include "pictures.hpp"

#include <stipple/view.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

namespace {

using namespace stipple;
using Clock = std::chrono::steady_clock;

const SceneOptions kCeiling{.memory = 512 << 20};
constexpr auto kFrameTime = std::chrono::microseconds(16'667);

double secondsSince(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Draws until the moment has a whole picture.
void waitForPicture(View& view, const Camera& camera, double time) {
    view.setOptions({.time = time});
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2)))
        if (const FrameStats stats = view.draw(camera);
            stats.drawn > 0 && stats.streaming.lateClips + stats.streaming.emptyParts == 0)
            return;
}

/// Returns the share of the pixels that are covered in `exact` and nearly bare in `seen`.
double holesIn(const Image& exact, const Image& seen) {
    std::size_t holes = 0;
    for (std::size_t alpha = 3; alpha < exact.rgba.size(); alpha += 4)
        holes += exact.rgba[alpha] > 230 && seen.rgba[alpha] < 25;
    return 4 * static_cast<double>(holes) / static_cast<double>(exact.rgba.size());
}

void play(const Device& device, const std::string& url, const std::string& file, const Camera& camera,
          double seconds) {
    constexpr int kFramesPerSample = 23;
    // The first seconds have what was fetched before the start, or lack it.
    constexpr double kWarmUp = 2;
    std::vector<std::pair<double, Image>> samples;
    int frames = 0;
    std::uint64_t late = 0;
    double drawn = 0;
    double bytesPerSecond = 0;
    {
        Scene scene(device, kCeiling);
        scene.addSource(url);
        View view(scene);
        waitForPicture(view, camera, 0);
        const Clock::time_point start = Clock::now();
        const std::uint64_t before = scene.bytesRead();
        for (double time = 0; (time = secondsSince(start)) < seconds;
             std::this_thread::sleep_until(start + ++frames * kFrameTime)) {
            view.setOptions({.background = {0, 0, 0, 0}, .time = time});
            const FrameStats stats = view.draw(camera);
            late += stats.streaming.lateClips;
            drawn += static_cast<double>(stats.drawn);
            if (time > kWarmUp && frames % kFramesPerSample == 0)
                samples.emplace_back(time, view.image());
        }
        bytesPerSecond = static_cast<double>(scene.bytesRead() - before) / seconds;
    }

    Scene scene(device);
    scene.addSource(file);
    std::vector<double> scores;
    double holes = 0;
    View view(scene);
    for (auto& [time, seen] : samples) {
        view.setOptions({.background = {0, 0, 0, 0}, .detail = {.quality = Quality::full}, .time = time});
        view.settle(camera);
        Image exact = view.image();
        holes = std::max(holes, holesIn(exact, seen));
        // Both are laid over black.
        for (Image* image : {&exact, &seen})
            for (std::size_t i = 0; i < image->rgba.size(); ++i)
                image->rgba[i] =
                    static_cast<std::uint8_t>(i % 4 == 3 ? 255 : image->rgba[i] * image->rgba[i | 3] / 255);
        scores.push_back(std::min(psnrOf(exact, seen), 60.0));
    }
    std::ranges::sort(scores);
    fmt::print(
        R"({{"frames": {}, "late": {}, "drawn": {:.0f}, "bytesPerSecond": {:.0f}, "psnr": {:.2f}, "worstPsnr": {:.2f}, "holes": {:.6f}}})"
        "\n",
        frames, late, drawn / frames, bytesPerSecond, scores.at(scores.size() / 2), scores.at(0), holes);
}

/// Each seek opens the clip anew, so nothing is at hand and the bytes include those of its index.
void seek(const Device& device, const std::string& url, const Camera& camera, double seconds) {
    constexpr int kSeeks = 8;
    std::mt19937 random(1);
    std::uint64_t mostBytes = 0;
    double longest = 0;
    for (int i = 0; i < kSeeks; ++i) {
        Scene scene(device, kCeiling);
        scene.addSource(url);
        View view(scene);
        const Clock::time_point start = Clock::now();
        waitForPicture(view, camera, std::uniform_real_distribution(0.0, seconds)(random));
        mostBytes = std::max(mostBytes, scene.bytesRead());
        longest = std::max(longest, secondsSince(start));
    }
    fmt::print(R"({{"mostBytes": {}, "longestSeconds": {:.3f}}})"
               "\n",
               mostBytes, longest);
}

} // namespace

int main(int argc, char** argv) try {
    const std::string command = argc == 6 ? argv[1] : "";
    if (command != "play" && command != "seek") {
        fmt::print(stderr, "Usage: clip_link play|seek URL FILE CAMERAS.json SECONDS\n");
        return 2;
    }
    const Camera camera = readCameras(argv[4]).at(0);
    if (command == "play")
        play(Device(), argv[2], argv[3], camera, std::stod(argv[5]));
    else
        seek(Device(), argv[2], camera, std::stod(argv[5]));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "clip_link: %s\n", error.what());
    return 1;
}
