#include "draw.hpp"
#include "draw_reports.hpp"

#include <stipple/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace stipple::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

struct Sample {
    FrameStats stats;
    double wallMs;
};

template <typename Item, typename Measure>
double medianOf(const std::vector<Item>& samples, Measure measure) {
    std::vector<double> values(samples.size());
    std::ranges::transform(samples, values.begin(), measure);
    return Spread::of(std::move(values)).median;
}

/// Returns the names of all stages in their order. Frames differ in them, since only some skip hidden splats.
template <typename Item>
std::vector<std::string> stagesIn(const std::vector<Item>& frames) {
    std::vector<std::string> names;
    for (const Item& frame : frames) {
        auto next = names.begin();
        for (const FrameStats::Stage& stage : frame.stats.stages) {
            const auto known = std::ranges::find(names, stage.name);
            next = std::next(known != names.end() ? known : names.insert(next, stage.name));
        }
    }
    return names;
}

double timeOf(const std::string& stage, const FrameStats& frame) {
    const auto found = std::ranges::find(frame.stages, stage, &FrameStats::Stage::name);
    return found == frame.stages.end() ? 0 : found->gpuMs;
}

std::vector<Sample> sampleFrames(View& view, const std::function<FrameStats()>& draw, int count,
                                 bool timeStages) {
    ViewOptions options = view.options();
    options.timeStages = timeStages;
    view.setOptions(options);
    std::vector<Sample> samples;
    for (int frame = 0; frame < count; ++frame) {
        const Clock::time_point start = Clock::now();
        FrameStats stats = draw();
        samples.push_back({std::move(stats), Milliseconds(Clock::now() - start).count()});
    }
    return samples;
}

void countSamples(Timing& timing, View& view, const std::function<FrameStats()>& draw) {
    const ViewOptions usual = view.options();
    ViewOptions counting = usual;
    counting.countSamples = true;
    view.setOptions(counting);
    timing.stats.overdraw = draw().overdraw;
    counting.debug.noSaturationStop = true;
    view.setOptions(counting);
    timing.withoutStop = draw().overdraw;
    view.setOptions(usual);
}

Timing timeFrame(View& view, const Camera& camera, const BenchArguments& arguments, Console& console) {
    const auto draw = [&] { return drawChecked(view, camera, FrameKind::live, arguments, console); };
    const Sample sample = sampleFrames(view, draw, 1, false).front();
    return {.stats = sample.stats, .wallMs = sample.wallMs};
}

Timing timeCamera(View& view, const Camera& camera, const BenchArguments& arguments, Console& console) {
    const auto draw = [&] { return drawChecked(view, camera, FrameKind::live, arguments, console); };

    // Timestamps between the stages cost time themselves, so whole frames are timed without them.
    const std::vector<Sample> whole = sampleFrames(view, draw, arguments.frames, false);
    std::vector<Sample> staged = sampleFrames(view, draw, arguments.frames / 3 + 1, true);
    // A view that skips hidden splats draws them all once in a while, so the counts are a typical frame's.
    std::ranges::stable_sort(staged, {}, [](const Sample& s) { return s.stats.drawn; });
    Timing timing{.stats = staged[staged.size() / 2].stats,
                  .wallMs = medianOf(whole, [](const Sample& s) { return s.wallMs; })};
    timing.stats.gpuMs = medianOf(whole, [](const Sample& s) { return s.stats.gpuMs; });
    timing.stats.meshMs = medianOf(whole, [](const Sample& s) { return s.stats.meshMs; });
    timing.stats.cpuMs = medianOf(whole, [](const Sample& s) { return s.stats.cpuMs; });
    timing.stats.stages.clear();
    for (const std::string& name : stagesIn(staged))
        timing.stats.stages.push_back(
            {name, medianOf(staged, [&](const Sample& s) { return timeOf(name, s.stats); })});
    if (arguments.samples)
        countSamples(timing, view, draw);
    return timing;
}

void printTable(const std::string& device, const std::vector<Timing>& views, Console& console) {
    console.result(fmt::format("{}, median milliseconds", device));
    std::string heading = fmt::format("{:<12} {:>11} {:>8} {:>8} ", "view", "drawn", "GPU", "wall");
    const std::vector<std::string> stages = stagesIn(views);
    for (const std::string& stage : stages)
        heading += fmt::format(" {:>8}", stage);
    console.result(heading);
    for (const Timing& view : views) {
        std::string row = fmt::format("{:<12} {:>11} {:8.3f} {:8.3f} ", printable(view.name),
                                      withCommas(view.stats.drawn), view.stats.gpuMs, view.wallMs);
        for (const std::string& stage : stages)
            row += fmt::format(" {:8.3f}", timeOf(stage, view.stats));
        console.result(row);
    }
}

void printSamples(const std::vector<Timing>& views, Console& console) {
    console.result("\nSamples in a pixel, with and without stopping where it is opaque");
    console.result(fmt::format("{:<12} {:>11} {:>10} {:>8} {:>10} {:>8}", "view", "pairs", "evaluated",
                               "without", "blended", "without"));
    for (const Timing& view : views)
        console.result(fmt::format("{:<12} {:>11} {:10.1f} {:8.1f} {:10.1f} {:8.1f}", printable(view.name),
                                   withCommas(view.stats.overdraw->pairs), view.stats.overdraw->evaluated,
                                   view.withoutStop->evaluated, view.stats.overdraw->blended,
                                   view.withoutStop->blended));
}

void printPath(const std::string& device, const std::vector<Timing>& frames, Console& console) {
    const auto gpuMs = [](const Timing& frame) { return frame.stats.gpuMs; };
    const Timing& worst = *std::ranges::max_element(frames, {}, gpuMs);
    console.result(fmt::format("{}, {} frames: median {:.3f} ms, worst {:.3f} ms at {}", device,
                               frames.size(), medianOf(frames, gpuMs), gpuMs(worst), printable(worst.name)));
}

} // namespace

void warmUp(View& view, const Camera& camera, const BenchArguments& arguments, Console& console) {
    constexpr Milliseconds kWarmUp{300};
    for (const Clock::time_point start = Clock::now(); Clock::now() - start < kWarmUp;)
        drawChecked(view, camera, FrameKind::live, arguments, console);
}

void bench(const BenchArguments& arguments, Console& console) {
    if (arguments.playSeconds)
        return benchPlayback(arguments, console);
    std::vector<Camera> cameras = namedCameras(arguments, console);
    const Device device(arguments.device);
    // Warm frames are timed with all that fits in memory.
    DrawArguments loading = arguments;
    if (!arguments.live)
        loading.scene.pageAbove = arguments.scene.pageAbove.value_or(UINT64_MAX);
    const FrameKind kind = arguments.live ? FrameKind::live : FrameKind::still;
    Stage stage = loadStage(device, arguments.sources, kind, loading, console);
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1, console);

    // No picture is kept, so below full quality a frame that lacks splats is timed all the same.
    ViewOptions options = arguments.view;
    options.allowLoss = options.detail.quality != Quality::full;
    View view(stage.scene, options);
    if (!arguments.live)
        tellMoment(stage.scene, arguments, console);
    std::vector<Timing> views;
    for (std::size_t i = 0; i < cameras.size(); ++i) {
        console.progress("time", static_cast<double>(i) / static_cast<double>(cameras.size()));
        stage.prepare(cameras[i], i == 0 ? FrameKind::still : kind);
        if (i == 0 || !arguments.live) {
            drawChecked(view, cameras[i], FrameKind::still, arguments, console);
            warmUp(view, cameras[i], arguments, console);
        } else {
            setTime(view, options.time + static_cast<double>(i) / arguments.framesPerSecond());
        }
        views.push_back((arguments.live ? timeFrame : timeCamera)(view, cameras[i], arguments, console));
        views.back().name = nameOf(cameras[i], i);
    }
    if (arguments.json) {
        console.result(timingsJson(device.name(), views));
    } else if (arguments.live) {
        printPath(device.name(), views, console);
    } else {
        printTable(device.name(), views, console);
        if (arguments.samples)
            printSamples(views, console);
    }
}

} // namespace stipple::cli
