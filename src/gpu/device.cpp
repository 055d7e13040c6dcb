#include "gpu/handles.hpp"

#include <algorithm>

namespace stipple {
namespace gpu {
namespace {

vk::raii::Device createDevice(const vk::raii::PhysicalDevice& physical, std::uint32_t queueFamily) {
    const float priority = 1;
    const vk::DeviceQueueCreateInfo queue{
        .queueFamilyIndex = queueFamily, .queueCount = 1, .pQueuePriorities = &priority};
    // Vulkan 1.3 guarantees every one of these.
    vk::PhysicalDeviceVulkan13Features features13{
        .computeFullSubgroups = true, .synchronization2 = true, .maintenance4 = true};
    const vk::PhysicalDeviceVulkan12Features features12{.pNext = &features13, .bufferDeviceAddress = true};
    return physical.createDevice(
        {.pNext = &features12, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue});
}

constexpr vk::DescriptorSetLayoutBinding kUniformBinding{.descriptorType = vk::DescriptorType::eUniformBuffer,
                                                         .descriptorCount = 1,
                                                         .stageFlags = vk::ShaderStageFlagBits::eCompute};

DeviceTraits traitsOf(const vk::raii::PhysicalDevice& physical) {
    const auto chain =
        physical.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties>();
    const vk::PhysicalDeviceProperties& properties = chain.get<vk::PhysicalDeviceProperties2>().properties;
    const auto& properties11 = chain.get<vk::PhysicalDeviceVulkan11Properties>();
    DeviceTraits traits{.name = properties.deviceName.data(),
                        .isSoftware = properties.deviceType == vk::PhysicalDeviceType::eCpu,
                        .subgroupSize = properties11.subgroupSize,
                        .maxGroupSize = std::min(properties.limits.maxComputeWorkGroupInvocations,
                                                 properties.limits.maxComputeWorkGroupSize[0])};

    const vk::PhysicalDeviceMemoryProperties memory = physical.getMemoryProperties();
    for (const vk::MemoryHeap& heap : std::span(memory.memoryHeaps.data(), memory.memoryHeapCount))
        if (heap.flags & vk::MemoryHeapFlagBits::eDeviceLocal)
            traits.memoryBytes = std::max(traits.memoryBytes, heap.size);
    // Shader compilers may index a buffer with 32-bit byte offsets.
    traits.maxBufferBytes = std::min<std::uint64_t>(properties11.maxMemoryAllocationSize, UINT32_MAX);
    return traits;
}

Kernel compile(const Device::Handles& handles, std::span<const std::uint32_t> spirv,
               const std::vector<std::uint32_t>& constants) {
    std::vector<vk::SpecializationMapEntry> entries(constants.size());
    for (std::uint32_t id = 0; id < constants.size(); ++id)
        entries[id] = vk::SpecializationMapEntry{.constantID = id, .offset = id * 4, .size = 4};
    const vk::SpecializationInfo specialisation{.mapEntryCount = static_cast<std::uint32_t>(entries.size()),
                                                .pMapEntries = entries.data(),
                                                .dataSize = constants.size() * 4,
                                                .pData = constants.data()};
    const vk::raii::ShaderModule shader =
        handles.device.createShaderModule({.codeSize = spirv.size_bytes(), .pCode = spirv.data()});
    return {
        handles.device.createComputePipeline(nullptr, {.stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                                                                 .module = *shader,
                                                                 .pName = "main",
                                                                 .pSpecializationInfo = &specialisation},
                                                       .layout = *handles.pipelineLayout})};
}

} // namespace

Device::Handles::Handles(const DeviceOptions& options)
    : instance(options.onValidationMessage), physical(instance.choose(options.name)),
      queueFamily(findComputeFamily(physical).value()), device(createDevice(physical, queueFamily)),
      queue(device.getQueue(queueFamily, 0)),
      uniformLayout(device.createDescriptorSetLayout({.bindingCount = 1, .pBindings = &kUniformBinding})),
      pipelineLayout(device.createPipelineLayout({.setLayoutCount = 1, .pSetLayouts = &*uniformLayout})) {}

Device::Device(const DeviceOptions& options)
    : handles_(guarded("opening the device", [&] { return std::make_unique<Handles>(options); })),
      traits_(traitsOf(handles_->physical)) {}

Device::~Device() = default;

const Kernel& Device::kernel(std::span<const std::uint32_t> spirv,
                             const std::vector<std::uint32_t>& constants) {
    const std::scoped_lock lock(handles_->kernelMutex);
    const std::pair key{spirv.data(), constants};
    if (const auto known = handles_->kernels.find(key); known != handles_->kernels.end())
        return known->second;
    Kernel compiled = guarded("compiling a shader", [&] { return compile(*handles_, spirv, constants); });
    return handles_->kernels.emplace(key, std::move(compiled)).first->second;
}

} // namespace gpu

Device::Device(const DeviceOptions& options) : gpu_(std::make_shared<gpu::Device>(options)) {}

const std::string& Device::name() const {
    return gpu_->traits().name;
}

} // namespace stipple
