#include "gpu.hpp"

#include <vulkan/vulkan_format_traits.hpp>

#include <algorithm>
#include <iostream>

namespace engine {
namespace {

constexpr std::uint64_t kTimeoutNanoseconds = 600'000'000'000;

/// The callback takes Vulkan's C types in older headers, and its C++ types in newer ones.
constexpr auto kComplain = [](auto /*severity*/, auto /*types*/, const auto* data, void* gpu) -> VkBool32 {
    ++static_cast<Gpu*>(gpu)->complaints;
    std::cerr << data->pMessage << '\n';
    return VK_FALSE;
};

bool hasExtension(const std::vector<vk::ExtensionProperties>& offered, std::string_view name) {
    return std::ranges::any_of(offered, [&](const auto& each) { return each.extensionName.data() == name; });
}

vk::raii::Instance createInstance(const vk::raii::Context& loader, std::uint32_t apiVersion) {
    const vk::ApplicationInfo application{.apiVersion = apiVersion};
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    std::vector extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    // The loader hides MoltenVK without these.
    vk::InstanceCreateFlags flags;
    if (hasExtension(loader.enumerateInstanceExtensionProperties(),
                     VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
        extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
        flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
    }
    const auto synchronisation = vk::ValidationFeatureEnableEXT::eSynchronizationValidation;
    const vk::ValidationFeaturesEXT checks{.enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &synchronisation};
    return loader.createInstance({.pNext = &checks,
                                  .flags = flags,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = 1,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                  .ppEnabledExtensionNames = extensions.data()});
}

std::tuple<vk::raii::PhysicalDevice, std::uint32_t, std::uint32_t>
chooseDevice(const vk::raii::Instance& instance, std::uint32_t newestVersion) {
    std::string reasons = "no device is suitable";
    for (vk::raii::PhysicalDevice& physical : instance.enumeratePhysicalDevices()) {
        const std::uint32_t apiVersion = std::min(physical.getProperties().apiVersion, newestVersion);
        for (std::uint32_t family = 0; family < physical.getQueueFamilyProperties().size(); ++family) {
            const std::optional<std::string> reason =
                stipple::whyUnsupported(*instance, *physical, family, apiVersion);
            if (!reason)
                return {std::move(physical), family, apiVersion};
            reasons += "; " + *reason;
        }
    }
    throw std::runtime_error(reasons);
}

} // namespace

Gpu::Gpu(std::uint32_t newestVersion) : instance(createInstance(loader, newestVersion)) {
    using Severity = vk::DebugUtilsMessageSeverityFlagBitsEXT;
    using Type = vk::DebugUtilsMessageTypeFlagBitsEXT;
    messenger =
        instance.createDebugUtilsMessengerEXT({.messageSeverity = Severity::eWarning | Severity::eError,
                                               .messageType = Type::eValidation | Type::ePerformance,
                                               .pfnUserCallback = kComplain,
                                               .pUserData = this});
    std::tie(physical, family, apiVersion) = chooseDevice(instance, newestVersion);

    vk::PhysicalDeviceVulkan12Features features12;
    vk::PhysicalDeviceVulkan13Features features13{.synchronization2 = true, .dynamicRendering = true};
    stipple::ExtensionFeatures extensionFeatures;
    std::vector<const char*> extensions;
    if (apiVersion >= VK_API_VERSION_1_3) {
        features12.pNext = &features13;
        stipple::enableFeatures(features12, features13);
        // The engine's own commands go by the names that they have in both versions.
        extensions = {VK_KHR_DYNAMIC_RENDERING_EXTENSION_NAME, VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME};
    } else {
        stipple::enableFeatures(features12, extensionFeatures);
        extensions.assign(stipple::kVulkan12Extensions.begin(), stipple::kVulkan12Extensions.end());
    }
    if (hasExtension(physical.enumerateDeviceExtensionProperties(), "VK_KHR_portability_subset"))
        extensions.push_back("VK_KHR_portability_subset");
    const float priority = 1;
    const vk::DeviceQueueCreateInfo oneQueue{
        .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority};
    device = physical.createDevice({.pNext = &features12,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &oneQueue,
                                    .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                    .ppEnabledExtensionNames = extensions.data()});
    queue = device.getQueue(family, 0);
}

stipple::HostDevice Gpu::forStipple() {
    return {.instance = *instance,
            .physicalDevice = *physical,
            .device = *device,
            .queueFamily = family,
            .queue = *queue,
            .lockQueue = [this] { queueMutex.lock(); },
            .unlockQueue = [this] { queueMutex.unlock(); },
            .apiVersion = apiVersion};
}

vk::raii::DeviceMemory Gpu::allocate(const vk::MemoryRequirements& needs,
                                     vk::MemoryPropertyFlags flags) const {
    const vk::PhysicalDeviceMemoryProperties memory = physical.getMemoryProperties();
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type)
        if ((needs.memoryTypeBits >> type & 1) && (memory.memoryTypes[type].propertyFlags & flags) == flags)
            return device.allocateMemory({.allocationSize = needs.size, .memoryTypeIndex = type});
    throw std::runtime_error("no type of memory is suitable");
}

void Gpu::waitUntilIdle() {
    const std::scoped_lock lock(queueMutex);
    queue.waitIdle();
}

Attachment::Attachment(const Gpu& gpu, vk::Extent2D extent, vk::Format pixels, vk::ImageUsageFlags moreUses)
    : size(extent), format(pixels) {
    using enum vk::ImageUsageFlagBits;
    const bool isDepth = vk::componentName(format, 0) == std::string_view("D");
    aspect = isDepth ? vk::ImageAspectFlagBits::eDepth : vk::ImageAspectFlagBits::eColor;
    image =
        gpu.device.createImage({.imageType = vk::ImageType::e2D,
                                .format = format,
                                .extent = {size.width, size.height, 1},
                                .mipLevels = 1,
                                .arrayLayers = 1,
                                .usage = moreUses | eTransferSrc | eTransferDst |
                                         (isDepth ? eDepthStencilAttachment | eSampled : eColorAttachment)});
    memory = gpu.allocate(image.getMemoryRequirements(), vk::MemoryPropertyFlagBits::eDeviceLocal);
    image.bindMemory(*memory, 0);
    view = gpu.device.createImageView({.image = *image,
                                       .viewType = vk::ImageViewType::e2D,
                                       .format = format,
                                       .subresourceRange = {aspect, 0, 1, 0, 1}});
}

void Attachment::changeLayout(const vk::raii::CommandBuffer& commands, vk::ImageLayout next) {
    const vk::ImageMemoryBarrier2 barrier{.srcStageMask = vk::PipelineStageFlagBits2::eAllCommands,
                                          .srcAccessMask = vk::AccessFlagBits2::eMemoryWrite,
                                          .dstStageMask = vk::PipelineStageFlagBits2::eAllCommands,
                                          .dstAccessMask = vk::AccessFlagBits2::eMemoryRead |
                                                           vk::AccessFlagBits2::eMemoryWrite,
                                          .oldLayout = std::exchange(layout, next),
                                          .newLayout = next,
                                          .image = *image,
                                          .subresourceRange = {aspect, 0, 1, 0, 1}};
    commands.pipelineBarrier2KHR({.imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &barrier});
}

Frame::Frame(Gpu& gpu)
    : gpu_(gpu), pool_(gpu.device.createCommandPool({.queueFamilyIndex = gpu.family})),
      commands_(std::move(
          gpu.device.allocateCommandBuffers({.commandPool = *pool_, .commandBufferCount = 1}).front())),
      done_(gpu.device.createFence({.flags = vk::FenceCreateFlagBits::eSignaled})) {}

void Frame::wait() const {
    if (gpu_.device.waitForFences(*done_, true, kTimeoutNanoseconds) == vk::Result::eTimeout)
        throw std::runtime_error("the device does not answer");
}

void Frame::submit(const std::function<void(const vk::raii::CommandBuffer&)>& record) {
    wait();
    pool_.reset();
    commands_.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    record(commands_);
    commands_.end();
    gpu_.device.resetFences(*done_);
    const std::scoped_lock lock(gpu_.queueMutex);
    gpu_.queue.submit(vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &*commands_}, *done_);
}

std::vector<std::uint8_t> download(Gpu& gpu, Attachment& attachment) {
    const auto [width, height] = attachment.size;
    const std::size_t bytes = std::size_t{vk::blockSize(attachment.format)} * width * height;
    const vk::raii::Buffer buffer =
        gpu.device.createBuffer({.size = bytes, .usage = vk::BufferUsageFlagBits::eTransferDst});
    const vk::raii::DeviceMemory memory =
        gpu.allocate(buffer.getMemoryRequirements(),
                     vk::MemoryPropertyFlagBits::eHostVisible | vk::MemoryPropertyFlagBits::eHostCoherent);
    buffer.bindMemory(*memory, 0);
    Frame frame(gpu);
    frame.submit([&](const vk::raii::CommandBuffer& commands) {
        attachment.changeLayout(commands, vk::ImageLayout::eTransferSrcOptimal);
        commands.copyImageToBuffer(*attachment.image, attachment.layout, *buffer,
                                   vk::BufferImageCopy{.imageSubresource = {attachment.aspect, 0, 0, 1},
                                                       .imageExtent = {width, height, 1}});
        const vk::MemoryBarrier2 toHost{.srcStageMask = vk::PipelineStageFlagBits2::eTransfer,
                                        .srcAccessMask = vk::AccessFlagBits2::eTransferWrite,
                                        .dstStageMask = vk::PipelineStageFlagBits2::eHost,
                                        .dstAccessMask = vk::AccessFlagBits2::eHostRead};
        commands.pipelineBarrier2KHR({.memoryBarrierCount = 1, .pMemoryBarriers = &toHost});
    });
    frame.wait();
    const auto* const first = static_cast<const std::uint8_t*>(memory.mapMemory(0, bytes));
    return {first, first + bytes};
}

} // namespace engine
