#pragma once

#include "viewer/headset/runtime.hpp"

#include <stipple/host_device.hpp>

#include <mutex>

namespace stipple::viewer {

/// Holds the Vulkan device that the headset is connected to, created as the runtime requires.
struct Graphics {
    explicit Graphics(const Runtime& runtime);

    HostDevice forStipple();
    void waitUntilIdle();

    vk::raii::Context loader = openVulkan();
    vk::raii::Instance instance{nullptr};
    vk::raii::PhysicalDevice physical{nullptr};
    std::uint32_t family = 0;
    vk::raii::Device device{nullptr};
    vk::raii::Queue queue{nullptr};

    /// The runtime submits to the queue too, within the calls that handle frames and swapchains.
    std::mutex queueMutex;
};

} // namespace stipple::viewer
