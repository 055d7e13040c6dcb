#pragma once

#include "viewer/platform/host.hpp"

#include <stipple/error.hpp>

// Left to itself, Vulkan-Hpp may open another copy of the loader than GLFW or a headset's runtime uses.
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#include <vulkan/vulkan_raii.hpp>

namespace stipple::viewer {

inline vk::raii::Context openVulkan() {
    const AnyFunction entry = entryOf(Loader::vulkan);
    if (!entry)
        throw Error(ErrorKind::device, "the Vulkan loader is not installed");
    return {reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry)};
}

} // namespace stipple::viewer
