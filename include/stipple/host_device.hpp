#pragma once

#include <stipple/device.hpp>

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

// This header is for an application that has a Vulkan device of its own. docs/embedding.md walks through it.

namespace stipple {

/// Returns what keeps Stipple from using this device and queue family, if anything does. `apiVersion` is as
/// in HostDevice.
std::optional<std::string> whyUnsupported(VkInstance instance, VkPhysicalDevice physicalDevice,
                                          std::uint32_t queueFamily,
                                          std::uint32_t apiVersion = VK_API_VERSION_1_3);

/// Turns on the features that a device of Vulkan 1.3 must be created with, and leaves the others. That
/// version guarantees every one of them, and no extension is needed.
void enableFeatures(VkPhysicalDeviceVulkan12Features& features12,
                    VkPhysicalDeviceVulkan13Features& features13);

/// A device of Vulkan 1.2 must be created with these extensions, which became part of 1.3.
inline constexpr std::array<const char*, 4> kVulkan12Extensions{
    VK_KHR_DYNAMIC_RENDERING_EXTENSION_NAME, VK_EXT_EXTENDED_DYNAMIC_STATE_EXTENSION_NAME,
    VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME};

/// Holds the features of those extensions.
struct ExtensionFeatures {
    VkPhysicalDeviceDynamicRenderingFeatures dynamicRendering{};
    VkPhysicalDeviceExtendedDynamicStateFeaturesEXT extendedDynamicState{};
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroupSizeControl{};
    VkPhysicalDeviceSynchronization2Features synchronization2{};
};

/// Turns on the features that a device of Vulkan 1.2 must be created with. It also fills in `extensions` and
/// links them into the chain after `features12`, which must not hold structures of their types already.
void enableFeatures(VkPhysicalDeviceVulkan12Features& features12, ExtensionFeatures& extensions);

/// The application's Vulkan objects must outlive whatever is made from the Device that adopts them.
struct HostDevice {
    /// The instance must have been created for `apiVersion` or later.
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physicalDevice = VK_NULL_HANDLE;
    VkDevice device = VK_NULL_HANDLE;

    /// The application submits the frames that hold splats to this queue.
    std::uint32_t queueFamily = 0;
    VkQueue queue = VK_NULL_HANDLE;

    /// Stipple's threads submit uploads to the queue between these two. The application holds the same lock
    /// whenever it uses the queue, and never while it calls Stipple.
    std::function<void()> lockQueue;
    std::function<void()> unlockQueue;

    /// The device was created for this version of Vulkan: 1.2 with kVulkan12Extensions, or later.
    std::uint32_t apiVersion = VK_API_VERSION_1_3;
};

} // namespace stipple
