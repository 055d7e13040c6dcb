// Adds streamed splats to an engine that has its own device, geometry and three frames in flight. It circles
// the capture while its picture changes size, and saves the last frame. docs/embedding.md walks through it.

#include "boxes.hpp"

#include <stipple/embedded_view.hpp>

#include <glm/ext/matrix_transform.hpp>
#include <glm/gtc/type_ptr.hpp>

#include <deque>
#include <iostream>
#include <memory>

namespace {

using namespace engine;

constexpr int kFramesInFlight = 3;
constexpr int kMovingFrames = 24;
constexpr vk::Format kColor = vk::Format::eR8G8B8A8Srgb;
constexpr vk::Format kDepth = vk::Format::eD32Sfloat;

struct Targets {
    Targets(const Gpu& gpu, vk::Extent2D size) : color(gpu, size, kColor), depth(gpu, size, kDepth) {}

    Attachment color;
    Attachment depth;
};

/// Where the capture stands, with -y up as in most of them.
struct Subject {
    explicit Subject(const stipple::Camera& framing, const stipple::Bounds& box) {
        const auto [x, y, z] = framing.position;
        const glm::vec3 ahead(framing.rotation[0][2], framing.rotation[1][2], framing.rotation[2][2]);
        const glm::dvec3 middle = (glm::make_vec3(box.min.data()) + glm::make_vec3(box.max.data())) / 2.0;
        distance = glm::dot(glm::vec3(middle) - glm::vec3(x, y, z), ahead);
        centre = glm::vec3(x, y, z) + distance * ahead;
    }

    glm::mat4 viewFrom(float angle) const {
        return glm::lookAt(centre + distance * glm::vec3(std::sin(angle), -0.35F, -std::cos(angle)), centre,
                           {0, -1, 0});
    }

    /// In units of the camera's distance.
    Box box(const glm::vec3& offset, const glm::vec3& half, const glm::vec3& color) const {
        return {glm::scale(glm::translate(glm::mat4(1), centre + distance * offset), distance * half),
                {color, 1}};
    }

    glm::vec3 centre;
    float distance;
};

/// Reversed, with no far plane.
glm::mat4 projectionFor(vk::Extent2D size, float nearPlane) {
    const float focal = 2.75F;
    const float aspect = static_cast<float>(size.width) / static_cast<float>(size.height);
    return {focal / aspect, 0, 0, 0, 0, -focal, 0, 0, 0, 0, 0, -1, 0, 0, nearPlane, 0};
}

vk::Extent2D sizeAt(int frame, std::uint32_t width) {
    const std::uint32_t wide = frame < kMovingFrames ? width * (2 + frame / 5 % 4) / 4 : width;
    return {wide, wide * 9 / 16};
}

void run(Gpu& gpu, const std::string& source, const std::string& output, std::uint32_t width) {
    stipple::Scene scene(stipple::Device::adopt(gpu.forStipple()), {.pageAbove = 0});
    const stipple::Entity capture = scene.add(scene.load(source));
    const Subject subject(scene.orbit({.up = stipple::Vec3{0, -1, 0}}).front(), scene.bounds(capture));
    const std::array boxes{subject.box({0, 0.1F, 0}, {0.45F, 0.006F, 0.45F}, {0.1F, 0.25F, 0.4F}),
                           subject.box({0.2F, 0, -0.3F}, {0.02F, 0.3F, 0.02F}, {0.8F, 0.3F, 0.1F})};

    const BoxRenderer renderer(gpu, kColor, kDepth, true);
    stipple::EmbeddedView splats(scene, kFramesInFlight);
    std::deque<Frame> frames;
    while (frames.size() < kFramesInFlight)
        frames.emplace_back(gpu);
    std::shared_ptr<Targets> targets;
    std::array<std::shared_ptr<Targets>, kFramesInFlight> targetsInUse;

    std::optional<stipple::FrameStats> stats;
    std::future<std::optional<stipple::Pick>> picked;
    for (int number = 0; number <= kMovingFrames + kFramesInFlight || !stats->settled; ++number) {
        const vk::Extent2D size = sizeAt(number, width);
        if (!targets || targets->color.size != size)
            targets = std::make_shared<Targets>(gpu, size);
        const glm::mat4 view = subject.viewFrom(0.02F * static_cast<float>(std::min(number, kMovingFrames)));
        const glm::mat4 projection = projectionFor(size, subject.distance / 100);
        if (number == kMovingFrames)
            picked = splats.pick(static_cast<int>(size.width / 2), static_cast<int>(size.height / 3));

        frames[number % kFramesInFlight].submit([&](const vk::raii::CommandBuffer& commands) {
            targetsInUse[number % kFramesInFlight] = targets;
            renderer.draw(commands, targets->color, targets->depth, projection * view, boxes,
                          {0.02F, 0.02F, 0.03F, 1});

            auto eye = stipple::HostEye::fromMatrices(
                std::span<const float, 16>(glm::value_ptr(view), 16),
                std::span<const float, 16>(glm::value_ptr(projection), 16), size);
            eye.depth.view = *targets->depth.view;
            stats = splats.record(*commands, eye);
            splats.composite(*commands, {*targets->color.view, static_cast<VkFormat>(kColor)});
        });
    }
    gpu.waitUntilIdle();

    std::cout << stats->profileLine() << '\n';
    if (const std::optional<stipple::Pick> pick = picked.get())
        std::cout << "picked a splat at depth " << pick->depth << '\n';
    const auto [across, down] = targets->color.size;
    stipple::writePng({static_cast<int>(across), static_cast<int>(down), download(gpu, targets->color)},
                      output);
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 3 && argc != 4) {
        std::cerr << "usage: embedding SOURCE OUTPUT.png [WIDTH]\n";
        return 2;
    }
    Gpu gpu;
    run(gpu, argv[1], argv[2], argc == 4 ? std::max(std::stoi(argv[3]), 16) : 960);
    return gpu.complaints == 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
