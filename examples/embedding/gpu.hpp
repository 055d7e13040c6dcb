#pragma once

#include <stipple/host_device.hpp>

#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#include <vulkan/vulkan_raii.hpp>

#include <atomic>
#include <functional>
#include <mutex>

// What every Vulkan engine has: a device, images, and frames in flight. It needs no window.

namespace engine {

struct Gpu {
    /// With synchronisation validation, whose messages are printed and counted. It uses Vulkan 1.2 if
    /// `newestVersion` or the device allows no more.
    explicit Gpu(std::uint32_t newestVersion = VK_API_VERSION_1_3);

    stipple::HostDevice forStipple();

    vk::raii::DeviceMemory allocate(const vk::MemoryRequirements& needs, vk::MemoryPropertyFlags flags) const;
    void waitUntilIdle();

    std::atomic<int> complaints = 0;
    vk::raii::Context loader;
    vk::raii::Instance instance{nullptr};
    vk::raii::DebugUtilsMessengerEXT messenger{nullptr};
    vk::raii::PhysicalDevice physical{nullptr};
    std::uint32_t family = 0;
    std::uint32_t apiVersion = 0;
    vk::raii::Device device{nullptr};
    vk::raii::Queue queue{nullptr};
    std::mutex queueMutex;
};

struct Attachment {
    Attachment(const Gpu& gpu, vk::Extent2D extent, vk::Format pixels, vk::ImageUsageFlags moreUses = {});

    /// Waits for all earlier use of it.
    void changeLayout(const vk::raii::CommandBuffer& commands, vk::ImageLayout next);

    vk::Extent2D size;
    vk::Format format;
    vk::ImageAspectFlags aspect;
    vk::ImageLayout layout = vk::ImageLayout::eUndefined;
    vk::raii::DeviceMemory memory{nullptr};
    vk::raii::Image image{nullptr};
    vk::raii::ImageView view{nullptr};
};

/// A command buffer, and the fence that says when it may be recorded again.
class Frame {
public:
    explicit Frame(Gpu& gpu);

    void wait() const;
    void submit(const std::function<void(const vk::raii::CommandBuffer&)>& record);

private:
    Gpu& gpu_;
    vk::raii::CommandPool pool_;
    vk::raii::CommandBuffer commands_;
    vk::raii::Fence done_;
};

std::vector<std::uint8_t> download(Gpu& gpu, Attachment& attachment);

} // namespace engine
