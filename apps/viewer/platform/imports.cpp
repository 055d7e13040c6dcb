#include "viewer/platform/imports.hpp"

#include "viewer/platform/host.hpp"

#include <algorithm>

namespace stipple::viewer {

Imports::Import Imports::import(const std::shared_ptr<const SharedMemory>& memory) const {
    constexpr auto kOpaque = vk::ExternalMemoryHandleTypeFlagBits::eOpaqueFd;
    const vk::ExternalMemoryBufferCreateInfo external{.handleTypes = kOpaque};
    vk::raii::Buffer buffer = screen_.device().createBuffer(
        {.pNext = &external, .size = memory->size(), .usage = vk::BufferUsageFlagBits::eTransferSrc});
    const SharedMemory::Export exported = memory->makeExport();
    const vk::ImportMemoryFdInfoKHR from{.handleType = kOpaque, .fd = exported.descriptor};
    try {
        vk::raii::DeviceMemory imported = screen_.device().allocateMemory(
            {.pNext = &from, .allocationSize = exported.bytes, .memoryTypeIndex = exported.memoryType});
        buffer.bindMemory(*imported, 0);
        return {memory, std::move(imported), std::move(buffer)};
    } catch (const vk::InvalidExternalHandleError&) {
        closeDescriptor(exported.descriptor);
        throw;
    }
}

vk::Buffer Imports::acquire(const vk::raii::CommandBuffer& commands,
                            const std::shared_ptr<const SharedMemory>& memory) {
    imports_.remove_if([](const Import& each) { return each.source.expired(); });
    auto found = std::ranges::find(imports_, memory, [](const Import& each) { return each.source.lock(); });
    if (found == imports_.end())
        found = imports_.insert(found, import(memory));

    const vk::BufferMemoryBarrier2 barrier{.dstStageMask = vk::PipelineStageFlagBits2::eCopy,
                                           .dstAccessMask = vk::AccessFlagBits2::eTransferRead,
                                           .srcQueueFamilyIndex = VK_QUEUE_FAMILY_EXTERNAL,
                                           .dstQueueFamilyIndex = screen_.graphicsFamily(),
                                           .buffer = *found->buffer,
                                           .size = VK_WHOLE_SIZE};
    commands.pipelineBarrier2KHR({.bufferMemoryBarrierCount = 1, .pBufferMemoryBarriers = &barrier});
    return *found->buffer;
}

} // namespace stipple::viewer
