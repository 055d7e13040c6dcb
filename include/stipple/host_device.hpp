#pragma once

#include <stipple/device.hpp>

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

// For an application that has a Vulkan device of its own. docs/embedding.md walks through it.

namespace stipple {

/// What keeps Stipple from using this device and queue family, if anything does.
std::optional<std::string> whyUnsupported(VkInstance instance, VkPhysicalDevice physicalDevice,
                                          std::uint32_t queueFamily);

/// Turns on the features that the device must be created with, and leaves the others. Vulkan 1.3 guarantees
/// every one of them, and no extension is needed.
void enableFeatures(VkPhysicalDeviceVulkan12Features& features12,
                    VkPhysicalDeviceVulkan13Features& features13);

/// All of it must outlive whatever is made from the Device that adopts it.
struct HostDevice {
    /// Created for Vulkan 1.3 or later.
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physicalDevice = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;

    /// The one to which the application submits the frames that hold splats.
    std::uint32_t queueFamily = 0;
    VkQueue queue = VK_NULL_HANDLE;

    /// Stipple's threads submit uploads to the queue between these two. The application holds the same lock
    /// whenever it uses the queue, and never while it calls Stipple.
    std::function<void()> lockQueue;
    std::function<void()> unlockQueue;
};

} // namespace stipple
