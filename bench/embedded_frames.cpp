// embedded_frames SOURCE times the GPU's work for live frames from the scene's first view: those of a View
// and of an EmbeddedView at 1080p, and a pair of eyes as `view --xr` draws them. The head turns slowly in all
// of them.

#include "embedding/gpu.hpp"

#include <stipple/embedded_view.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace {

using namespace stipple;

Camera turned(Camera camera, int frame, double aside = 0) {
    const Transform pose = Transform{camera.rotation, camera.position} *
                           Transform::compose({}, Quaternion::fromEulerDegrees({0, 0.1 * frame, 0}));
    camera.rotation = pose.linear;
    camera.position = pose.apply(Vec3{aside, 0, 0});
    return camera;
}

/// The first half of the frames lets the scene arrive, and the GPU leave its idle clocks.
double medianOf(int frames, const std::function<double(int)>& timeFrame) {
    std::vector<double> times;
    for (int frame = 0; frame < 2 * frames; ++frame)
        if (const double milliseconds = timeFrame(frame); frame >= frames)
            times.push_back(milliseconds);
    std::ranges::sort(times);
    return times[times.size() / 2];
}

/// A Way is how a frame's colour reaches the engine's image.
enum class Way { composited, copied, stored };

void handOver(const vk::raii::CommandBuffer& commands, EmbeddedView& view, Way way, engine::Attachment& color,
              engine::Attachment& depth, int eye) {
    if (way == Way::composited) {
        color.changeLayout(commands, vk::ImageLayout::eColorAttachmentOptimal);
        view.composite(*commands, {*color.view, VK_FORMAT_R8G8B8A8_UNORM}, eye);
    } else if (way == Way::copied) {
        color.changeLayout(commands, vk::ImageLayout::eTransferDstOptimal);
        view.copyImage(*commands, {*color.image}, eye);
    } else {
        color.changeLayout(commands, vk::ImageLayout::eGeneral);
        view.storeImage(*commands, {*color.view, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_LAYOUT_GENERAL}, eye);
    }
    if (view.options().keepDepth) {
        depth.changeLayout(commands, vk::ImageLayout::eTransferDstOptimal);
        view.copyDepth(*commands, {*depth.image}, eye);
    }
}

/// Gives the time of the frames themselves, and then that with handing them over to the engine's images.
std::string timeEmbedded(engine::Gpu& gpu, const Scene& scene, const Camera& camera, Way way, bool isPair,
                         int frames) {
    constexpr double kHalfEyeDistance = 0.032;
    const vk::Extent2D size{static_cast<std::uint32_t>(camera.width),
                            static_cast<std::uint32_t>(camera.height)};
    engine::Attachment color(gpu, size, vk::Format::eR8G8B8A8Unorm,
                             way == Way::stored ? vk::ImageUsageFlagBits::eStorage : vk::ImageUsageFlags());
    engine::Attachment depth(gpu, size, vk::Format::eD32Sfloat);
    const vk::raii::QueryPool clock =
        gpu.device.createQueryPool({.queryType = vk::QueryType::eTimestamp, .queryCount = 3});
    EmbeddedView view(scene, 1, {.detail = {.edgeFalloff = isPair ? 1.0F : 0.0F}, .keepDepth = isPair},
                      way == Way::composited ? HandOver::composite : HandOver::copy);
    engine::Frame flight(gpu);
    std::vector<double> drawing;
    const double whole = medianOf(frames, [&](int frame) {
        flight.submit([&](const vk::raii::CommandBuffer& commands) {
            commands.resetQueryPool(*clock, 0, 3);
            commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, *clock, 0);
            if (isPair)
                view.record(*commands, {turned(camera, frame, -kHalfEyeDistance)},
                            {turned(camera, frame, kHalfEyeDistance)});
            else
                view.record(*commands, {turned(camera, frame)});
            commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, *clock, 1);
            for (int eye = 0; eye < 1 + isPair; ++eye)
                handOver(commands, view, way, color, depth, eye);
            commands.writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, *clock, 2);
        });
        flight.wait();
        const auto ticks = clock.getResults<std::uint64_t>(0, 3, 24, 8, vk::QueryResultFlagBits::e64).second;
        const double tick = gpu.physical.getProperties().limits.timestampPeriod * 1e-6;
        drawing.push_back(static_cast<double>(ticks[1] - ticks[0]) * tick);
        return static_cast<double>(ticks[2] - ticks[0]) * tick;
    });
    return fmt::format("{:.3f} ms, and {:.3f} in the engine's images",
                       medianOf(frames, [&](int frame) { return drawing[frame]; }), whole);
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 3)
        throw std::runtime_error("usage: embedded_frames SOURCE [FRAMES]");
    const int frames = argc == 3 ? std::max(std::stoi(argv[2]), 1) : 500;
    Camera camera;
    {
        Scene scene{Device()};
        scene.addSource(argv[1]);
        camera = scene.firstView({1920, 1080}).camera;
        View view(scene);
        fmt::print("View: {:.3f} ms\n",
                   medianOf(frames, [&](int frame) { return view.draw(turned(camera, frame)).gpuMs; }));
    }
    engine::Gpu gpu;
    Scene scene(Device::adopt(gpu.forStipple()));
    scene.addSource(argv[1]);
    fmt::print("EmbeddedView, stored: {}\n", timeEmbedded(gpu, scene, camera, Way::stored, false, frames));
    fmt::print("EmbeddedView, copied: {}\n", timeEmbedded(gpu, scene, camera, Way::copied, false, frames));
    fmt::print("EmbeddedView, composited: {}\n",
               timeEmbedded(gpu, scene, camera, Way::composited, false, frames));
    camera.resize(2064, 2208);
    camera.setFieldOfView(98);
    fmt::print("A pair of eyes, stored: {}\n", timeEmbedded(gpu, scene, camera, Way::stored, true, frames));
    fmt::print("A pair of eyes, copied: {}\n", timeEmbedded(gpu, scene, camera, Way::copied, true, frames));
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
