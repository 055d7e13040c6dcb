#pragma once

#include "gpu/commands.hpp"
#include "gpu/handles.hpp"

namespace stipple::gpu {

struct Commands::Handles {
    Handles(const Device::Handles& owner, Queue queue);

    /// One that lasts until the next recording.
    vk::DescriptorSet newSet(const Layout& layout);

    const Device::Handles& vulkan;
    vk::raii::CommandPool pool;
    vk::raii::CommandBuffer own;

    /// It is this one's own, or the application's. It is never freed through this.
    std::optional<Held<vk::raii::CommandBuffer>> recording;

    std::vector<vk::raii::DescriptorPool> descriptorPools;
    std::uint32_t setsUsed = 0;

    /// It is null if the queue writes no timestamps.
    vk::raii::QueryPool timestamps{nullptr};

    vk::raii::Fence done;
    double millisecondsPerTick;
    std::uint64_t tickMask = 0;
};

} // namespace stipple::gpu
