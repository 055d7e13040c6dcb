#include "draw.hpp"

#include <stipple/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace stipple::cli {
namespace {

void applyLensFlags(Camera& camera, const DrawArguments& arguments) {
    camera.nearPlane = arguments.nearPlane.value_or(camera.nearPlane);
    if (arguments.orthographicHeight) {
        camera.projection = Projection::orthographic;
        camera.fx = camera.fy = camera.height / *arguments.orthographicHeight;
    }
}

} // namespace

Scene loadScene(const Device& device, const std::vector<std::string>& sources, const DrawArguments& arguments,
                Console& console) {
    Scene scene(device, arguments.scene);
    for (const std::string& source : sources) {
        for (const Entity entity : scene.addSource(source, arguments.read, console.control())) {
            EntityOptions options = scene.options(entity);
            options.antialiased = arguments.antialiased;
            options.filterVariance = arguments.filterVariance.value_or(options.filterVariance);
            scene.setOptions(entity, options);
        }
    }
    return scene;
}

std::vector<Camera> namedCameras(const DrawArguments& arguments) {
    if (arguments.camerasPath.empty())
        return {};
    std::vector<Camera> cameras = readCameras(arguments.camerasPath);
    for (Camera& camera : cameras) {
        if (arguments.size)
            camera.resize((*arguments.size)[0], (*arguments.size)[1]);
        if (arguments.fieldOfView)
            camera.setFieldOfView(*arguments.fieldOfView);
        applyLensFlags(camera, arguments);
    }
    return cameras;
}

std::vector<Camera> automaticCameras(const Scene& scene, const DrawArguments& arguments, int count) {
    OrbitOptions orbit{.count = arguments.orbit.value_or(count), .up = arguments.up};
    orbit.verticalDegrees = arguments.fieldOfView.value_or(orbit.verticalDegrees);
    if (arguments.size) {
        orbit.width = (*arguments.size)[0];
        orbit.height = (*arguments.size)[1];
    }
    std::vector<Camera> cameras = scene.orbit(orbit);
    for (Camera& camera : cameras)
        applyLensFlags(camera, arguments);
    return cameras;
}

FrameStats drawChecked(View& view, const Camera& camera, Quality quality, Console& console) {
    Console::throwIfInterrupted();
    FrameStats stats = view.draw(camera);
    if (stats.overflow > 0) {
        const std::string message = fmt::format(
            "{} splats found no room: this view would take about {} MiB of GPU memory, and got {} MiB",
            withCommas(stats.overflow), (stats.wantedBytes >> 20) + 1, stats.gpuBytes >> 20);
        if (quality == Quality::full)
            throw Error(ErrorKind::limit, message);
        console.warn(message);
    }
    return stats;
}

bool namesPng(const std::string& path) {
    constexpr std::string_view kEnding = ".png";
    return path.size() >= kEnding.size() &&
           std::equal(kEnding.rbegin(), kEnding.rend(), path.rbegin(),
                      [](char wanted, unsigned char given) { return wanted == std::tolower(given); });
}

std::string picturePath(const std::string& path, std::size_t index) {
    return namesPng(path) ? path : fmt::format("{}/{:05}.png", path, index);
}

void requireRoomForPictures(const std::string& path, std::size_t count) {
    if (count > 1 && namesPng(path))
        throw Error(
            ErrorKind::invalidArgument,
            fmt::format("there are {} cameras, so the pictures need a folder and not {}", count, path));
}

std::string nameOf(const Camera& camera, std::size_t index) {
    return camera.name.empty() ? fmt::format("{:05}", index) : camera.name;
}

} // namespace stipple::cli
