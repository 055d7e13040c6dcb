#include "gpu/handles.hpp"

namespace stipple::gpu {
namespace {

std::uint32_t chooseMemoryType(const vk::raii::PhysicalDevice& physical, std::uint32_t allowedTypes,
                               Memory memory) {
    using enum vk::MemoryPropertyFlagBits;
    const vk::MemoryPropertyFlags needed =
        memory == Memory::device ? eDeviceLocal : eHostVisible | eHostCoherent;
    // The CPU reads uncached memory a hundred times slower.
    const vk::MemoryPropertyFlags wanted = memory == Memory::device ? needed : needed | eHostCached;
    const vk::PhysicalDeviceMemoryProperties properties = physical.getMemoryProperties();
    for (const vk::MemoryPropertyFlags flags : {wanted, needed})
        for (std::uint32_t type = 0; type < properties.memoryTypeCount; ++type)
            if ((allowedTypes >> type & 1) && (properties.memoryTypes[type].propertyFlags & flags) == flags)
                return type;
    fail(ErrorKind::device, "the device has no memory type for buffers");
}

} // namespace

Buffer::Buffer(const Device& device, std::uint64_t bytes, Memory memory)
    : handles_(new Handles), size_(bytes) {
    if (bytes > device.traits().maxBufferBytes)
        fail(ErrorKind::limit, "{} allows buffers of {} MiB, and {} MiB are needed", device.traits().name,
             device.traits().maxBufferBytes >> 20, bytes >> 20);

    using enum vk::BufferUsageFlagBits;
    vk::BufferUsageFlags usage = eTransferSrc | eTransferDst;
    vk::MemoryAllocateFlagsInfo allocationFlags;
    if (memory == Memory::device) {
        usage |= eStorageBuffer | eUniformBuffer | eIndirectBuffer | eShaderDeviceAddress;
        allocationFlags.flags = vk::MemoryAllocateFlagBits::eDeviceAddress;
    }
    const Device::Handles& vulkan = device.handles();
    guarded(fmt::format("allocating {} MiB", bytes >> 20), [&] {
        handles_->buffer = vulkan.device.createBuffer({.size = bytes, .usage = usage});
        const vk::MemoryRequirements needs = handles_->buffer.getMemoryRequirements();
        handles_->memory = vulkan.device.allocateMemory(
            {.pNext = &allocationFlags,
             .allocationSize = needs.size,
             .memoryTypeIndex = chooseMemoryType(vulkan.physical, needs.memoryTypeBits, memory)});
        handles_->buffer.bindMemory(*handles_->memory, 0);
        if (memory == Memory::device)
            address_ = vulkan.device.getBufferAddress({.buffer = *handles_->buffer});
        else
            mapped_ = static_cast<std::byte*>(handles_->memory.mapMemory(0, bytes));
    });
}

void Buffer::Release::operator()(Handles* handles) const {
    delete handles;
}

} // namespace stipple::gpu
