#include "demo_scene.hpp"
#include "draw.hpp"
#include "draw_reports.hpp"

#include <stipple/error.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

namespace stipple::cli {
namespace {

std::vector<SavedFrame> savePictures(Stage& stage, const std::vector<Camera>& cameras, Moment moment,
                                     const DrawArguments& arguments, const std::string& out,
                                     Console& console) {
    View view(stage.scene, arguments.view);
    std::vector<SavedFrame> frames;
    for (const Camera& camera : cameras) {
        console.progress("draw", static_cast<double>(frames.size()) / static_cast<double>(cameras.size()));
        stage.prepare(camera, moment);
        FrameStats stats = drawChecked(view, camera, moment, arguments, console);
        Console::throwIfInterrupted();
        writePng(pictureOf(view, arguments), picturePath(out, frames.size()));
        frames.push_back({std::move(stats), stage.scene.bytesRead()});
    }
    const std::string next = picturePath(out, frames.size());
    if (std::error_code ignored; !namesPng(out) && std::filesystem::exists(next, ignored))
        console.warn(next + " and any after it are left from before");
    return frames;
}

/// A link is followed, and a pipe or a device is written into.
void replaceFile(const std::string& path, const std::string& text) {
    namespace fs = std::filesystem;
    std::error_code error;
    const bool isStream = fs::is_other(path, error);
    const fs::path target = isStream ? fs::path(path) : fs::weakly_canonical(fs::absolute(path), error);
    const fs::path written = isStream ? path : target.string() + ".partial";
    fs::create_directories(target.parent_path(), error);
    std::ofstream file(written);
    file << text << '\n';
    file.close();
    error.clear();
    if (file && !isStream)
        fs::rename(written, target, error);
    if (file && !error)
        return;
    if (!isStream)
        fs::remove(written, error);
    throw Error(ErrorKind::io, path + ": cannot be written");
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
    std::vector<Camera> cameras = namedCameras(arguments);
    requireRoomForPictures(arguments.out, arguments.orbit.value_or(cameras.size()));
    const Device device(arguments.device);
    const Moment moment = arguments.live ? Moment::live : Moment::still;
    Stage stage = loadStage(device, arguments.sources, moment, arguments, console);
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1);

    const std::vector<SavedFrame> frames =
        savePictures(stage, cameras, moment, arguments, arguments.out, console);
    if (const FrameStats& first = frames.front().stats;
        !arguments.live && arguments.camerasPath.empty() && first.drawn == 0 && first.meshMs == 0)
        console.warn(
            "nothing was drawn; what is streamed loads only within its radius, which may need --cameras");
    if (!arguments.statsPath.empty())
        replaceFile(arguments.statsPath, statsJson(device.name(), frames));
    summarise(device, frames, arguments.out, console);
}

void demo(const DemoArguments& arguments, Console& console) {
    if (arguments.out.empty() && showDemo(arguments, console))
        return;
    const std::string out = arguments.out.empty() ? "stipple-demo.png" : arguments.out;
    std::vector<Camera> cameras = namedCameras(arguments);
    requireRoomForPictures(out, arguments.orbit.value_or(cameras.size()));
    const Device device(arguments.device);
    Stage stage{Scene(device, arguments.scene)};
    stage.scene.add(stage.scene.upload(makeDemoScene(), console.control()));
    if (cameras.empty())
        cameras = automaticCameras(stage.scene, arguments, 1);
    summarise(device, savePictures(stage, cameras, Moment::still, arguments, out, console), out, console);
}

} // namespace stipple::cli
