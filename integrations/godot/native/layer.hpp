#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

// Godot lets an extension neither choose its device's features, nor share the lock on its queue, nor record
// into its command buffers. This library is therefore also a Vulkan layer, which does those three things.

namespace stipple::godot {

inline constexpr const char* kLayerName = "VK_LAYER_STIPPLE_godot";

/// A script marks a place in the frame by pushing this as its constants, and dispatching once.
struct Mark {
    static constexpr std::uint64_t kMagic = 0x2A656C7070697473;

    std::uint64_t magic = 0;
    std::uint64_t view = 0;
};

/// Returns the version of Vulkan that a device was created for, or 0 if the layer did not prepare it.
std::uint32_t versionOf(VkDevice device);

void waitUntilIdle(VkDevice device);

/// Has all later commands wait for all earlier ones, which Godot's own barriers know nothing of.
void recordBarrier(VkCommandBuffer commands);

// The layer calls these two, which the rest of the library defines.

/// The layer calls this in place of the dispatch that follows a Mark.
void onMark(VkCommandBuffer commands, std::uint64_t view);

void onDeviceEnding(VkDevice device);

} // namespace stipple::godot
