#include "demo_scene.hpp"
#include "draw.hpp"
#include "draw_reports.hpp"

#include <stipple/error.hpp>

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace stipple::cli {
namespace {

std::vector<SavedFrame> savePictures(const Scene& scene, const std::vector<Camera>& cameras, Moment moment,
                                     const DrawArguments& arguments, const std::string& out,
                                     Console& console) {
    View view(scene, arguments.view);
    std::vector<SavedFrame> frames;
    for (const Camera& camera : cameras) {
        console.progress("draw", static_cast<double>(frames.size()) / static_cast<double>(cameras.size()));
        FrameStats stats = drawChecked(view, camera, moment, arguments, console);
        Console::throwIfInterrupted();
        writePng(pictureOf(view, arguments), picturePath(out, frames.size()));
        frames.push_back({std::move(stats), scene.bytesRead()});
    }
    return frames;
}

void replaceFile(const std::filesystem::path& path, const std::string& text) {
    const std::filesystem::path partial = path.string() + ".partial";
    std::error_code error;
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path(), error);
    std::ofstream file(partial);
    file << text << '\n';
    file.close();
    if (file)
        std::filesystem::rename(partial, path, error);
    if (!file || error) {
        std::filesystem::remove(partial, error);
        throw Error(ErrorKind::io, path.string() + ": cannot be written");
    }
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
    const Scene scene = loadScene(device, arguments.sources, arguments, console);
    if (cameras.empty())
        cameras = automaticCameras(scene, arguments, 1);

    const std::vector<SavedFrame> frames = savePictures(
        scene, cameras, arguments.live ? Moment::live : Moment::still, arguments, arguments.out, console);
    if (!arguments.statsPath.empty())
        replaceFile(arguments.statsPath, statsJson(device.name(), frames));
    summarise(device, frames, arguments.out, console);
}

void demo(const DemoArguments& arguments, Console& console) {
    std::vector<Camera> cameras = namedCameras(arguments);
    requireRoomForPictures(arguments.out, arguments.orbit.value_or(cameras.size()));
    const Device device(arguments.device);
    Scene scene(device, arguments.scene);
    scene.add(scene.upload(makeDemoScene(), console.control()));
    if (cameras.empty())
        cameras = automaticCameras(scene, arguments, 1);
    summarise(device, savePictures(scene, cameras, Moment::still, arguments, arguments.out, console),
              arguments.out, console);
}

} // namespace stipple::cli
