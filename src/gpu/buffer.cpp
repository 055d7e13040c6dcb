#include "gpu/handles.hpp"

namespace stipple::gpu {
namespace {

std::uint32_t chooseMemoryType(const vk::raii::PhysicalDevice& physical, std::uint32_t allowedTypes,
                               Memory memory) {
    using enum vk::MemoryPropertyFlagBits;
    const vk::MemoryPropertyFlags needed =
        memory == Memory::host ? eHostVisible | eHostCoherent : eDeviceLocal;
    // The CPU reads uncached memory a hundred times slower.
    const vk::MemoryPropertyFlags wanted = memory == Memory::host ? needed | eHostCached : needed;
    const vk::PhysicalDeviceMemoryProperties properties = physical.getMemoryProperties();
    for (const vk::MemoryPropertyFlags flags : {wanted, needed})
        for (std::uint32_t type = 0; type < properties.memoryTypeCount; ++type)
            if ((allowedTypes >> type & 1) && (properties.memoryTypes[type].propertyFlags & flags) == flags)
                return type;
    fail(ErrorKind::device, "the device has no suitable type of memory");
}

} // namespace

vk::raii::DeviceMemory allocate(const Device::Handles& vulkan, const vk::MemoryRequirements& needs,
                                Memory memory, const void* next) {
    return vulkan.device.allocateMemory(
        {.pNext = next,
         .allocationSize = needs.size,
         .memoryTypeIndex = chooseMemoryType(vulkan.physical, needs.memoryTypeBits, memory)});
}

Buffer::Buffer(const Device& device, std::uint64_t bytes, Memory memory)
    : handles_(std::make_shared<Handles>()), size_(bytes) {
    if (bytes > device.traits().maxBufferBytes)
        fail(ErrorKind::limit, "{} allows buffers of {} MiB, and {} MiB are needed", device.traits().name,
             device.traits().maxBufferBytes >> 20, bytes >> 20);

    using enum vk::BufferUsageFlagBits;
    const Device::Handles& vulkan = device.handles();
    vk::BufferCreateInfo info{.size = bytes,
                              .usage = eTransferSrc | eTransferDst | eStorageBuffer | eUniformBuffer |
                                       eIndirectBuffer | eIndexBuffer | eShaderDeviceAddress};
    const vk::MemoryAllocateFlagsInfo allocationFlags{.flags = vk::MemoryAllocateFlagBits::eDeviceAddress};
    if (memory == Memory::shared && vulkan.families[0] != vulkan.families[1]) {
        info.sharingMode = vk::SharingMode::eConcurrent;
        info.queueFamilyIndexCount = 2;
        info.pQueueFamilyIndices = vulkan.families.data();
    }
    guarded(fmt::format("allocating {} MiB", bytes >> 20), [&] {
        handles_->buffer = vulkan.device.createBuffer(info);
        handles_->memory =
            allocate(vulkan, handles_->buffer.getMemoryRequirements(), memory, &allocationFlags);
        handles_->buffer.bindMemory(*handles_->memory, 0);
        if (memory == Memory::host)
            mapped_ = static_cast<std::byte*>(handles_->memory.mapMemory(0, bytes));
        address_ = vulkan.device.getBufferAddress({.buffer = *handles_->buffer});
    });
}

} // namespace stipple::gpu
