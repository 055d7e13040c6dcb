#include "gpu/handles.hpp"

#include <stipple/host_device.hpp>

#include <algorithm>
#include <set>

namespace stipple {
namespace gpu {
namespace {

/// A device that has this extension must be created with it. Stipple uses none of the features that it makes
/// optional. Vulkan's headers name it only among their provisional parts.
constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

bool doesEverything(const vk::QueueFamilyProperties& family) {
    constexpr vk::QueueFlags kBoth = vk::QueueFlagBits::eGraphics | vk::QueueFlagBits::eCompute;
    return (family.queueFlags & kBoth) == kBoth;
}

std::array<std::uint32_t, 2> familiesOf(const vk::raii::PhysicalDevice& physical) {
    const std::uint32_t compute = findComputeFamily(physical).value();
    const std::vector<vk::QueueFamilyProperties> families = physical.getQueueFamilyProperties();
    const auto graphics = std::ranges::find_if(families, doesEverything);
    return {compute,
            graphics == families.end() ? compute : static_cast<std::uint32_t>(graphics - families.begin())};
}

/// Before Vulkan 1.3 the commands are called by their extension names. A driver need not export the core
/// names of a later version, and they may not be used even if it does.
vk::raii::Device withCommandsOf(std::uint32_t apiVersion, vk::raii::Device device) {
    if (apiVersion >= VK_API_VERSION_1_3)
        return device;
    auto& commands =
        const_cast<std::remove_cvref_t<decltype(*device.getDispatcher())>&>(*device.getDispatcher());
    commands.vkCmdBeginRendering = commands.vkCmdBeginRenderingKHR;
    commands.vkCmdEndRendering = commands.vkCmdEndRenderingKHR;
    commands.vkCmdPipelineBarrier2 = commands.vkCmdPipelineBarrier2KHR;
    commands.vkCmdSetCullMode = commands.vkCmdSetCullModeEXT;
    commands.vkCmdSetDepthWriteEnable = commands.vkCmdSetDepthWriteEnableEXT;
    commands.vkCmdSetFrontFace = commands.vkCmdSetFrontFaceEXT;
    commands.vkCmdWriteTimestamp2 = commands.vkCmdWriteTimestamp2KHR;
    return device;
}

vk::raii::Device createDevice(const vk::raii::PhysicalDevice& physical, std::uint32_t apiVersion,
                              const std::array<std::uint32_t, 2>& families) {
    const float priority = 1;
    std::vector<vk::DeviceQueueCreateInfo> queues;
    for (const std::uint32_t family : std::set(families.begin(), families.end()))
        queues.push_back({.queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority});
    vk::PhysicalDeviceVulkan12Features features12;
    vk::PhysicalDeviceVulkan13Features features13;
    ExtensionFeatures extensionFeatures;
    std::vector<const char*> extensions;
    if (apiVersion >= VK_API_VERSION_1_3) {
        features12.pNext = &features13;
        enableFeatures(features12, features13);
    } else {
        extensions.assign(kVulkan12Extensions.begin(), kVulkan12Extensions.end());
        enableFeatures(features12, extensionFeatures);
    }
    for (const char* extension : {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, kPortabilitySubset})
        if (hasExtension(physical, extension))
            extensions.push_back(extension);
    return physical.createDevice({.pNext = &features12,
                                  .queueCreateInfoCount = static_cast<std::uint32_t>(queues.size()),
                                  .pQueueCreateInfos = queues.data(),
                                  .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()});
}

void check(const HostDevice& host) {
    if (!host.instance || !host.physicalDevice || !host.device || !host.queue || !host.lockQueue ||
        !host.unlockQueue)
        fail(ErrorKind::invalidArgument,
             "every handle of a HostDevice must be set, and the functions that lock its queue");
    if (const auto shortcoming =
            whyUnsupported(host.instance, host.physicalDevice, host.queueFamily, host.apiVersion))
        fail(ErrorKind::device, "{}", *shortcoming);
}

/// A command whose extension is off has no address, and the first frame would crash on it.
void checkCommands(const vk::raii::Device& device) {
    const auto& commands = *device.getDispatcher();
    if (!commands.vkCmdBeginRendering || !commands.vkCmdPipelineBarrier2 || !commands.vkCmdSetCullMode)
        fail(ErrorKind::invalidArgument, "the device was created neither for Vulkan 1.3 nor with "
                                         "kVulkan12Extensions, or HostDevice::apiVersion is wrong");
}

/// Returns the heap that device buffers come from: the largest that is local to the device.
std::uint32_t mainHeapOf(const vk::PhysicalDeviceMemoryProperties& memory) {
    const std::span heaps(memory.memoryHeaps.data(), memory.memoryHeapCount);
    const auto localSize = [](const vk::MemoryHeap& heap) {
        return heap.flags & vk::MemoryHeapFlagBits::eDeviceLocal ? heap.size : 0;
    };
    return static_cast<std::uint32_t>(std::ranges::max_element(heaps, {}, localSize) - heaps.begin());
}

/// Before Vulkan 1.3 a driver need not report its largest buffer size.
std::uint64_t maxBufferSizeOf(const Device::Handles& vulkan) {
    if (vulkan.apiVersion < VK_API_VERSION_1_3 &&
        !hasExtension(vulkan.physical, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
        return UINT64_MAX;
    return vulkan.physical
        .getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceMaintenance4Properties>()
        .get<vk::PhysicalDeviceMaintenance4Properties>()
        .maxBufferSize;
}

DeviceTraits traitsOf(const Device::Handles& vulkan) {
    const vk::raii::PhysicalDevice& physical = vulkan.physical;
    const auto chain =
        physical.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceVulkan11Properties,
                                vk::PhysicalDeviceDriverProperties>();
    const vk::PhysicalDeviceProperties& properties = chain.get<vk::PhysicalDeviceProperties2>().properties;
    const auto& properties11 = chain.get<vk::PhysicalDeviceVulkan11Properties>();
    DeviceTraits traits{.name = properties.deviceName.data(),
                        .isSoftware = properties.deviceType == vk::PhysicalDeviceType::eCpu,
                        .isIntegrated = properties.deviceType == vk::PhysicalDeviceType::eIntegratedGpu,
                        .hasGraphics =
                            std::ranges::any_of(physical.getQueueFamilyProperties(), doesEverything),
                        .exportsMemory = hasExtension(physical, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME),
                        .uuid = properties11.deviceUUID,
                        .flushesExp2 = chain.get<vk::PhysicalDeviceDriverProperties>().driverID ==
                                       vk::DriverId::eNvidiaProprietary,
                        .subgroupSize = properties11.subgroupSize,
                        .leastSubgroupSize = vulkan.subgroupSizes.minSubgroupSize,
                        .maxGroupSize = std::min(properties.limits.maxComputeWorkGroupInvocations,
                                                 properties.limits.maxComputeWorkGroupSize[0]),
                        .maxSharedBytes = properties.limits.maxComputeSharedMemorySize};

    const vk::PhysicalDeviceMemoryProperties memory = physical.getMemoryProperties();
    traits.memoryBytes = memory.memoryHeaps[mainHeapOf(memory)].size;
    // Shader compilers may index a buffer with 32-bit byte offsets.
    traits.maxBufferBytes =
        std::min<std::uint64_t>({properties11.maxMemoryAllocationSize, maxBufferSizeOf(vulkan), UINT32_MAX});
    return traits;
}

} // namespace

void failAsLost() {
    fail(ErrorKind::deviceLost, "the GPU was lost: its driver was reset or updated, or it was unplugged");
}

bool hasExtension(const vk::raii::PhysicalDevice& device, std::string_view name) {
    return std::ranges::any_of(device.enumerateDeviceExtensionProperties(),
                               [&](const auto& extension) { return extension.extensionName.data() == name; });
}

Device::Handles::Handles(std::shared_ptr<const Instance> owner, vk::raii::PhysicalDevice chosen)
    : instance(std::move(owner)), physical(std::move(chosen)), apiVersion(apiVersionFor(physical)),
      families(familiesOf(physical)),
      device(withCommandsOf(apiVersion, createDevice(physical, apiVersion, families)), false),
      queues{device.getQueue(families[0], 0), device.getQueue(families[1], 0)} {}

Device::Handles::Handles(const HostDevice& host)
    : instance(std::make_shared<Instance>(host.instance)), physical(instance->instance, host.physicalDevice),
      apiVersion(host.apiVersion), families{host.queueFamily, host.queueFamily},
      device(withCommandsOf(apiVersion, {physical, host.device}), true),
      queues{vk::raii::Queue(device, host.queue), vk::raii::Queue(device, host.queue)},
      queueMutex{host.lockQueue, host.unlockQueue} {}

Device::Device(const HostDevice& host)
    : handles_(guarded("adopting the device",
                       [&] {
                           check(host);
                           return std::make_unique<Handles>(host);
                       })),
      traits_(traitsOf(*handles_)) {
    checkCommands(handles_->device);
    traits_.isAdopted = true;
    traits_.exportsMemory = false;
}

Device::Device(const DeviceOptions& options)
    : handles_(guarded("opening the device", [&] { return openDevice(options); })),
      traits_(traitsOf(*handles_)) {
    // Software drivers put nothing into a pipeline cache.
    if (options.cachesShaders && !traits_.isSoftware)
        keepPipelines(*handles_);
}

Device::~Device() {
    // Destroying the device would wait for work that may never end.
    if (handles_->hasTimedOut)
        std::ignore = handles_.release();
}

std::uint64_t Device::freeBytes() const {
    if (!handles_->hasMemoryBudget)
        return traits_.memoryBytes;
    const auto chain = handles_->physical.getMemoryProperties2<vk::PhysicalDeviceMemoryProperties2,
                                                               vk::PhysicalDeviceMemoryBudgetPropertiesEXT>();
    const auto& budget = chain.get<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>();
    const std::uint32_t heap = mainHeapOf(chain.get<vk::PhysicalDeviceMemoryProperties2>().memoryProperties);
    return budget.heapBudget[heap] - std::min(budget.heapUsage[heap], budget.heapBudget[heap]);
}

} // namespace gpu

void enableFeatures(VkPhysicalDeviceVulkan12Features& features12,
                    VkPhysicalDeviceVulkan13Features& features13) {
    features12.bufferDeviceAddress = VK_TRUE;
    features13.computeFullSubgroups = VK_TRUE;
    features13.dynamicRendering = VK_TRUE;
    features13.synchronization2 = VK_TRUE;
}

void enableFeatures(VkPhysicalDeviceVulkan12Features& features12, ExtensionFeatures& extensions) {
    features12.bufferDeviceAddress = VK_TRUE;
    const auto link = [&](auto& kept, const auto& features) {
        kept = features;
        kept.pNext = std::exchange(features12.pNext, &kept);
    };
    link(extensions.dynamicRendering, vk::PhysicalDeviceDynamicRenderingFeatures{.dynamicRendering = true});
    link(extensions.extendedDynamicState,
         vk::PhysicalDeviceExtendedDynamicStateFeaturesEXT{.extendedDynamicState = true});
    link(extensions.subgroupSizeControl, vk::PhysicalDeviceSubgroupSizeControlFeatures{
                                             .subgroupSizeControl = true, .computeFullSubgroups = true});
    link(extensions.synchronization2, vk::PhysicalDeviceSynchronization2Features{.synchronization2 = true});
}

std::optional<std::string> whyUnsupported(VkInstance instance, VkPhysicalDevice physicalDevice,
                                          std::uint32_t queueFamily, std::uint32_t apiVersion) {
    if (apiVersion < VK_API_VERSION_1_2)
        return "Stipple needs Vulkan 1.2 or later";
    const gpu::Instance hosts(instance);
    const vk::raii::PhysicalDevice physical(hosts.instance, physicalDevice);
    const std::string name = physical.getProperties().deviceName.data();
    if (const std::optional<std::string> shortcoming = gpu::shortcomingOf(physical, apiVersion))
        return fmt::format("{} lacks {}", name, *shortcoming);
    const std::vector<vk::QueueFamilyProperties> families = physical.getQueueFamilyProperties();
    if (queueFamily >= families.size() || !gpu::doesEverything(families[queueFamily]))
        return fmt::format("queue family {} of {} lacks graphics or compute", queueFamily, name);
    return std::nullopt;
}

Device::Device(const DeviceOptions& options) : gpu_(std::make_shared<gpu::Device>(options)) {}

Device::Device(Adopted, const HostDevice& host) : gpu_(std::make_shared<gpu::Device>(host)) {}

Device Device::adopt(const HostDevice& host) {
    return {Adopted{}, host};
}

std::optional<std::array<std::uint8_t, 16>> Device::sharingUuid() const {
    return gpu_->traits().exportsMemory ? std::optional(gpu_->traits().uuid) : std::nullopt;
}

bool Device::isLost() const {
    return gpu_->handles().isLost || gpu_->handles().hasTimedOut;
}

const std::string& Device::name() const {
    return gpu_->traits().name;
}

} // namespace stipple
