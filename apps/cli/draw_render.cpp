#include "demo_scene.hpp"
#include "draw.hpp"
#include "draw_outputs.hpp"
#include "draw_reports.hpp"

#include <stipple/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <future>
#include <thread>

namespace stipple::cli {
namespace {

/// Pictures are saved while the next are drawn. Each takes about three times its own size meanwhile.
constexpr std::size_t kMostSavingBytes = 256 << 20;

bool isBlank(const FrameStats& frame) {
    return frame.drawn == 0 && frame.meshMs == 0;
}

/// A camera that was framed on the scene must see some of it.
void checkFramedStill(const FrameStats& still, const DrawArguments& arguments, const Stage& stage,
                      Console& console) {
    if (!isBlank(still))
        return;
    const std::string message =
        stage.streamsEntities
            ? "nothing was drawn: what is streamed loads only within its radius, which may need --cameras"
            : "nothing was drawn: the scene has no splat that is opaque enough to be seen from this camera";
    if (!arguments.view.allowLoss)
        throw Error(ErrorKind::loss, message + ". To save the blank picture, pass --allow-loss");
    console.warn(message);
}

std::vector<SavedFrame> savePictures(Stage& stage, const std::vector<Camera>& cameras, Moment moment,
                                     const DrawArguments& arguments, const std::string& out,
                                     const DrawOutputs& outputs, Console& console) {
    outputs.checkPictures(out, cameras.size());
    View view(stage.scene, arguments.view);
    std::vector<SavedFrame> frames;
    const std::size_t threads = console.threads > 0 ? console.threads : std::thread::hardware_concurrency();
    // Each waits for its thread when it goes, so a failure leaves no picture half written.
    std::deque<std::future<void>> saving;
    const auto waitUntil = [&](std::size_t left) {
        for (; saving.size() > left; saving.pop_front())
            saving.front().get();
    };
    for (const Camera& camera : cameras) {
        console.progress("draw", static_cast<double>(frames.size()) / static_cast<double>(cameras.size()));
        stage.prepare(camera, moment);
        FrameStats stats = drawChecked(view, camera, moment, arguments, console);
        if (frames.empty() && moment == Moment::still && arguments.camerasPath.empty())
            checkFramedStill(stats, arguments, stage, console);
        Console::throwIfInterrupted();
        Image picture = pictureOf(view, arguments);
        const std::size_t most = std::min(threads, kMostSavingBytes / picture.rgba.size());
        saving.push_back(std::async(std::launch::async, [&, own = std::move(picture), index = frames.size()] {
            outputs.writePicture(own, out, index);
        }));
        waitUntil(threads > 1 ? most : 0);
        frames.push_back({std::move(stats), stage.scene.bytesRead()});
    }
    waitUntil(0);
    const std::string next = picturePath(out, frames.size());
    if (std::error_code ignored; !namesPng(out) && std::filesystem::exists(next, ignored))
        console.warn(next + " and any after it are left from before");
    return frames;
}

void summarise(const Device& device, const std::vector<SavedFrame>& frames, const std::string& out,
               Console& console) {
    if (frames.size() == 1)
        console.summary(fmt::format("{}: {} splats, drawn by {}", picturePath(out, 0),
                                    withCommas(frames[0].stats.drawn), device.name()));
    else
        console.summary(fmt::format("{}: {} pictures, drawn by {}", out, frames.size(), device.name()));
}

} // namespace

void render(const RenderArguments& arguments, Console& console) {
    const DrawOutputs outputs(arguments, console);
    if (!arguments.statsPath.empty())
        outputs.checkReport(arguments.statsPath);
    std::vector<Camera> cameras = namedCameras(arguments, console);
    requireRoomForPictures(arguments.out, arguments.orbit.value_or(cameras.size()));
    const Device device(arguments.device);
    const Moment moment = arguments.live ? Moment::live : Moment::still;
    Stage stage = loadStage(device, arguments.sources, moment, arguments, console);
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1);

    const std::vector<SavedFrame> frames =
        savePictures(stage, cameras, moment, arguments, arguments.out, outputs, console);
    if (!arguments.live && !arguments.camerasPath.empty() &&
        std::ranges::all_of(frames, isBlank, &SavedFrame::stats))
        console.warn("nothing was drawn: none of the cameras sees the scene");
    if (!arguments.statsPath.empty())
        outputs.writeReport(statsJson(device.name(), frames), arguments.statsPath);
    summarise(device, frames, arguments.out, console);
}

void demo(const DemoArguments& arguments, Console& console) {
    if (arguments.out.empty() && showDemo(arguments, console))
        return;
    const std::string out = arguments.out.empty() ? "stipple-demo.png" : arguments.out;
    std::vector<Camera> cameras = namedCameras(arguments, console);
    requireRoomForPictures(out, arguments.orbit.value_or(cameras.size()));
    const Device device(arguments.device);
    Stage stage{Scene(device, arguments.scene)};
    stage.scene.add(stage.scene.upload(makeDemoScene(), console.control()));
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1);
    const DrawOutputs outputs(arguments, console);
    summarise(device, savePictures(stage, cameras, Moment::still, arguments, out, outputs, console), out,
              console);
}

} // namespace stipple::cli
