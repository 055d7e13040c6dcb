// `bench --play` plays a scene against the wall clock, as a player would play it.

#include "draw.hpp"
#include "draw_outputs.hpp"
#include "draw_reports.hpp"
#include "host.hpp"

#include <stipple/text.hpp>

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <future>
#include <thread>

namespace stipple::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double kDefaultFramesPerSecond = 60;

/// Memory is noted at the start, and at the end of each of this many parts of the playback.
constexpr std::size_t kMemoryParts = 4;

double secondsSince(Clock::time_point start) {
    return Seconds(Clock::now() - start).count();
}

/// Saves frames that are spread evenly over the playing. Other threads write them, so the clock is kept.
class PictureSaver {
public:
    PictureSaver(const BenchArguments& arguments, Console& console)
        : arguments_(arguments), outputs_(arguments, console) {
        if (arguments.out.empty())
            return;
        paths_.emplace(arguments.out, arguments.pictures);
        outputs_.checkPictures(*paths_, arguments.pictures);
    }

    /// Saves the last of the playback's frames if a picture is due at this share of the playing.
    void offer(const View& view, double share, std::size_t camera, Playback& playback) {
        const std::size_t index = playback.pictures.size();
        if (!paths_ || share * arguments_.pictures < static_cast<double>(index) + 0.5)
            return;
        playback.pictures.push_back({(*paths_)[index], playback.frames.size() - 1, camera});
        saving_.push_back(
            std::async(std::launch::async, [this, index, picture = pictureOf(view, arguments_)]() mutable {
                // The future keeps this function, so the pixels are moved out of it to be freed.
                writeImage(Image(std::move(picture)), (*paths_)[index], outputs_.options());
            }));
    }

    void finish() {
        for (std::future<void>& each : saving_)
            each.get();
    }

private:
    const BenchArguments& arguments_;
    DrawOutputs outputs_;
    std::optional<PicturePaths> paths_;
    std::vector<std::future<void>> saving_;
};

Playback::Frame frameOf(const FrameStats& stats, double time, double wallSeconds) {
    return {.time = time,
            .gpuMs = stats.gpuMs + stats.meshMs,
            .wallMs = 1000 * wallSeconds,
            .drawn = stats.drawn,
            .bufferedSeconds = stats.streaming.bufferedSeconds,
            .detailedSeconds = stats.streaming.detailedSeconds,
            .isLate = stats.streaming.lateClips > 0,
            .isEmpty = isBlank(stats),
            .hasHoles = stats.streaming.emptyParts > 0 || stats.overflow > 0};
}

Playback play(Stage& stage, const std::vector<Camera>& cameras, const BenchArguments& arguments,
              PictureSaver& saver, Console& console) {
    const double seconds = arguments.playSeconds.value();
    const double rate = arguments.fps.value_or(kDefaultFramesPerSecond);
    ViewOptions options = arguments.view;
    options.allowLoss = options.detail.quality != Quality::full;
    View view(stage.scene, options);

    const Clock::time_point opened = Clock::now();
    stage.prepare(cameras.front(), FrameKind::still);
    FrameStats stats = drawChecked(view, cameras.front(), FrameKind::still, arguments, console);
    Playback playback{.seconds = seconds,
                      .framesPerSecond = rate,
                      .firstPictureMs = 1000 * secondsSince(opened),
                      .firstPictureBytes = stage.scene.bytesRead()};
    warmUp(view, cameras.front(), arguments, console);

    const auto noteMemoryUntil = [&](double share) {
        while (static_cast<double>(playback.memory.size()) <= share * kMemoryParts)
            playback.memory.push_back({options.time, stats.gpuBytes, processBytes()});
    };
    const auto wantedFrames = static_cast<std::uint64_t>(std::max(std::ceil(seconds * rate - 1e-6), 1.0));
    const Clock::time_point start = Clock::now();
    for (std::uint64_t slot = 0; slot < wantedFrames;) {
        // Windows rounds a sleep down to whole milliseconds.
        for (const auto due = start + Seconds(static_cast<double>(slot) / rate); Clock::now() < due;)
            std::this_thread::sleep_until(due);
        const double elapsed = secondsSince(start);
        const double share = std::min(elapsed / seconds, 1.0);
        const std::size_t camera = std::min(
            static_cast<std::size_t>(share * static_cast<double>(cameras.size())), cameras.size() - 1);
        const double time = arguments.view.time + elapsed;
        options.frameSeconds = static_cast<float>(slot == 0 ? 1 / rate : time - options.time);
        options.time = time;
        view.setOptions(options);
        stage.prepare(cameras[camera], FrameKind::live);
        stats = drawChecked(view, cameras[camera], FrameKind::live, arguments, console);
        playback.frames.push_back(frameOf(stats, time, secondsSince(start) - elapsed));
        noteMemoryUntil(share);
        saver.offer(view, share, camera, playback);
        console.progress("play", share);
        // A player that has fallen behind draws the present, and does not catch up on the frames between.
        slot = std::max(slot + 1, static_cast<std::uint64_t>(secondsSince(start) * rate));
    }
    playback.seconds = std::max(seconds, secondsSince(start));
    playback.skippedFrames = wantedFrames - playback.frames.size();
    playback.bytesRead = stage.scene.bytesRead() - playback.firstPictureBytes;
    noteMemoryUntil(1);
    return playback;
}

void print(const std::string& device, const Playback& playback, Console& console) {
    using Frame = Playback::Frame;
    const auto mebibytes = [](std::uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
    console.result(fmt::format("{}, {:.1f} s at {:g} frames a second", device, playback.seconds,
                               playback.framesPerSecond));
    console.result(fmt::format("{:<14}{} drawn, {} skipped, {} late, {} empty, {} with holes", "frames",
                               withCommas(playback.frames.size()), withCommas(playback.skippedFrames),
                               withCommas(playback.countOf(&Frame::isLate)),
                               withCommas(playback.countOf(&Frame::isEmpty)),
                               withCommas(playback.countOf(&Frame::hasHoles))));
    console.result(
        fmt::format("{:<14}{:.2f} MiB a second, after {:.2f} MiB and {:.0f} ms for the first picture", "read",
                    mebibytes(playback.bytesRead) / playback.seconds, mebibytes(playback.firstPictureBytes),
                    playback.firstPictureMs));

    console.result(fmt::format("\n{:<14}{:>11}{:>11}{:>11}", "each frame", "median", "99th", "worst"));
    const auto printSpread = [&](std::string_view name, const Spread& spread, int decimals) {
        console.result(fmt::format("{0:<14}{1:11.{4}f}{2:11.{4}f}{3:11.{4}f}", name, spread.median,
                                   spread.percentile99, spread.most, decimals));
    };
    printSpread("GPU ms", playback.spreadOf(&Frame::gpuMs), 3);
    printSpread("wall ms", playback.spreadOf(&Frame::wallMs), 3);
    printSpread("splats", playback.spreadOf(&Frame::drawn), 0);

    console.result(fmt::format("\n{:<14}{:>11}{:>11}", "MiB at", "GPU", "process"));
    for (const Playback::Memory& memory : playback.memory)
        console.result(fmt::format("{:<14}{:11.1f}{:11.1f}", fmt::format("{:.2f} s", memory.time),
                                   mebibytes(memory.gpuBytes), mebibytes(memory.processBytes)));
    if (!playback.pictures.empty())
        console.result("");
    for (const Playback::Picture& picture : playback.pictures)
        console.result(fmt::format("{}: at {} s{}", printable(picture.path),
                                   playback.frames[picture.frame].time,
                                   playback.frames[picture.frame].isLate ? ", late" : ""));
}

} // namespace

void benchPlayback(const BenchArguments& arguments, Console& console) {
    PictureSaver saver(arguments, console);
    std::vector<Camera> cameras = framesOf(storedCameras(arguments, console.control()),
                                           arguments.fps.value_or(kDefaultFramesPerSecond));
    const Device device(arguments.device);
    Stage stage = loadStage(device, arguments.sources, FrameKind::live, arguments, console);
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1, console);
    if (const std::optional<Clip> timeline = stage.scene.timeline();
        timeline && arguments.view.time + arguments.playSeconds.value() > timeline->duration + 1e-6)
        console.warn(
            fmt::format("the clips have played through at {:.6g} s, and then stand still unless they loop",
                        timeline->duration));

    const Playback playback = play(stage, cameras, arguments, saver, console);
    saver.finish();
    if (arguments.json)
        console.result(playbackJson(device.name(), playback));
    else
        print(device.name(), playback, console);
}

} // namespace stipple::cli
