#pragma once

#include "gpu/commands.hpp"
#include "gpu/handles.hpp"

namespace stipple::gpu {

struct Commands::Handles {
    Handles(const Device::Handles& owner, Queue queue);

    /// Returns a descriptor set that lasts until the next recording.
    vk::DescriptorSet newSet(const Layout& layout);

    const Device::Handles& vulkan;
    vk::raii::CommandPool pool;
    vk::raii::CommandBuffer own;

    /// The command buffer is this object's own, or the application's. It is never freed through this handle.
    std::optional<Held<vk::raii::CommandBuffer>> recording;

    std::vector<vk::raii::DescriptorPool> descriptorPools;
    std::uint32_t setsUsed = 0;

    /// The query pool is null if the queue writes no timestamps.
    vk::raii::QueryPool timestamps{nullptr};

    vk::raii::Fence done;
    double millisecondsPerTick;
    std::uint64_t tickMask = 0;
};

} // namespace stipple::gpu
