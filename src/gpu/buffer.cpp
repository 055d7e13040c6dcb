#include "gpu/handles.hpp"

namespace stipple::gpu {
namespace {

constexpr auto kExportedAs = vk::ExternalMemoryHandleTypeFlagBits::eOpaqueFd;

/// Returns the memory properties to try, best first. The CPU reads uncached memory a hundred times slower,
/// and on some devices the cached memory is not coherent.
std::vector<vk::MemoryPropertyFlags> propertiesFor(Memory memory) {
    using enum vk::MemoryPropertyFlagBits;
    const vk::MemoryPropertyFlags coherent = eHostVisible | eHostCoherent;
    if (memory == Memory::readback)
        return {coherent | eHostCached, eHostVisible | eHostCached, coherent};
    if (memory == Memory::host)
        return {coherent | eHostCached, coherent};
    return {eDeviceLocal};
}

std::uint32_t chooseMemoryType(const vk::raii::PhysicalDevice& physical, std::uint32_t allowedTypes,
                               Memory memory) {
    const vk::PhysicalDeviceMemoryProperties properties = physical.getMemoryProperties();
    for (const vk::MemoryPropertyFlags flags : propertiesFor(memory))
        for (std::uint32_t type = 0; type < properties.memoryTypeCount; ++type)
            if ((allowedTypes >> type & 1) && (properties.memoryTypes[type].propertyFlags & flags) == flags)
                return type;
    fail(ErrorKind::device, "the device has no suitable type of memory");
}

} // namespace

Allocation::Allocation(const Device::Handles& vulkan, const vk::MemoryRequirements& needs, Memory memory,
                       const void* next)
    : vulkan_(vulkan) {
    if (const std::uint32_t most = vulkan.limits.maxMemoryAllocationCount; vulkan.allocationCount >= most)
        fail(ErrorKind::limit, "the GPU allows {} allocations, and each texture takes one", most);
    memory_ = vulkan.device.allocateMemory(
        {.pNext = next,
         .allocationSize = needs.size,
         .memoryTypeIndex = chooseMemoryType(vulkan.physical, needs.memoryTypeBits, memory)});
    ++vulkan.allocationCount;
}

void Allocation::invalidate() const {
    vulkan_.device.invalidateMappedMemoryRanges(
        vk::MappedMemoryRange{.memory = *memory_, .size = VK_WHOLE_SIZE});
}

Buffer::Buffer(const Device& device, std::uint64_t bytes, Memory memory)
    : handles_(device.handles().make<Handles>()), size_(bytes) {
    if (bytes > device.traits().maxBufferBytes)
        fail(ErrorKind::limit, "{} allows buffers of {} MiB, and {} MiB are needed", device.traits().name,
             device.traits().maxBufferBytes >> 20, bytes >> 20);

    using enum vk::BufferUsageFlagBits;
    const Device::Handles& vulkan = device.handles();
    vk::BufferCreateInfo info{.size = bytes,
                              .usage = eTransferSrc | eTransferDst | eStorageBuffer | eUniformBuffer |
                                       eIndirectBuffer | eIndexBuffer | eShaderDeviceAddress};
    vk::MemoryAllocateFlagsInfo allocationFlags{.flags = vk::MemoryAllocateFlagBits::eDeviceAddress};
    const vk::ExternalMemoryBufferCreateInfo external{.handleTypes = kExportedAs};
    const vk::ExportMemoryAllocateInfo exported{.handleTypes = kExportedAs};
    if (memory == Memory::exported) {
        if (!device.traits().exportsMemory)
            fail(ErrorKind::unsupported, "{} cannot share its memory with other APIs", device.traits().name);
        info.pNext = &external;
        allocationFlags.pNext = &exported;
    }
    if (memory == Memory::shared && vulkan.families[0] != vulkan.families[1]) {
        info.sharingMode = vk::SharingMode::eConcurrent;
        info.queueFamilyIndexCount = 2;
        info.pQueueFamilyIndices = vulkan.families.data();
    }
    const auto allocate = [&] {
        handles_->buffer = vulkan.device.createBuffer(info);
        const Allocation& allocation = handles_->allocation.emplace(
            vulkan, handles_->buffer.getMemoryRequirements(), memory, &allocationFlags);
        handles_->buffer.bindMemory(*allocation.memory(), 0);
        if (memory == Memory::host || memory == Memory::readback)
            mapped_ = static_cast<std::byte*>(allocation.memory().mapMemory(0, VK_WHOLE_SIZE));
        address_ = vulkan.device.getBufferAddress({.buffer = *handles_->buffer});
    };
    guarded(fmt::format("allocating {:.1f} MiB", static_cast<double>(bytes) / (1 << 20)), allocate, bytes);
}

std::tuple<int, std::uint64_t, std::uint32_t> Buffer::exportAllocation(const Device& device) const {
    return guarded("sharing memory", [&] {
        const vk::MemoryRequirements needs = handles_->buffer.getMemoryRequirements();
        return std::tuple<int, std::uint64_t, std::uint32_t>(
            device.handles().device.getMemoryFdKHR(
                {.memory = *handles_->allocation->memory(), .handleType = kExportedAs}),
            needs.size, chooseMemoryType(device.handles().physical, needs.memoryTypeBits, Memory::exported));
    });
}

std::span<const std::byte> Buffer::readBack() const {
    guarded("reading a picture", [&] { handles_->allocation->invalidate(); });
    return mapped();
}

} // namespace stipple::gpu
