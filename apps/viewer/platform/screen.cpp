#include "viewer/platform/screen.hpp"

#include "viewer/platform/window.hpp"

#include <stipple/device.hpp>
#include <stipple/error.hpp>

#include <algorithm>
#include <set>

namespace stipple::viewer {
namespace {

using Stage = vk::PipelineStageFlagBits2;

/// A window that is covered may get no image for as long as it stays so.
constexpr std::uint64_t kPatienceNanoseconds = 100'000'000;

/// With these, one path serves Vulkan 1.2 and all later versions, whose drivers still have them.
constexpr std::array<const char*, 3> kExtensions{VK_KHR_SWAPCHAIN_EXTENSION_NAME,
                                                 VK_KHR_DYNAMIC_RENDERING_EXTENSION_NAME,
                                                 VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME};

/// A device that has this extension, as MoltenVK does, must be created with it.
constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

vk::raii::Instance createInstance(const vk::raii::Context& loader) {
    const vk::ApplicationInfo application{.pApplicationName = "Stipple", .apiVersion = VK_API_VERSION_1_2};
    const std::span<const char* const> ofWindow = Window::vulkanExtensions();
    std::vector<const char*> extensions(ofWindow.begin(), ofWindow.end());
    const auto create = [&](vk::InstanceCreateFlags flags) {
        return loader.createInstance({.flags = flags,
                                      .pApplicationInfo = &application,
                                      .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                      .ppEnabledExtensionNames = extensions.data()});
    };
    // The loader hides MoltenVK unless it is asked for it, and an old loader cannot be asked.
    try {
        extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
        return create(vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR);
    } catch (const vk::ExtensionNotPresentError&) {
        extensions.pop_back();
        return create({});
    }
}

struct Families {
    std::uint32_t graphics;
    std::uint32_t present;
};

/// Chooses one queue family for both drawing and presenting, if there is one.
std::optional<Families> familiesOf(const vk::raii::PhysicalDevice& device, vk::SurfaceKHR surface) {
    std::optional<std::uint32_t> graphics;
    std::optional<std::uint32_t> present;
    const std::vector<vk::QueueFamilyProperties> families = device.getQueueFamilyProperties();
    for (std::uint32_t family = 0; family < families.size(); ++family) {
        const bool draws = static_cast<bool>(families[family].queueFlags & vk::QueueFlagBits::eGraphics);
        const bool presents = device.getSurfaceSupportKHR(family, surface);
        if (draws && presents)
            return Families{family, family};
        graphics = draws ? family : graphics;
        present = presents ? family : present;
    }
    return graphics && present ? std::optional(Families{*graphics, *present}) : std::nullopt;
}

bool hasExtension(const vk::raii::PhysicalDevice& device, std::string_view name) {
    return std::ranges::any_of(device.enumerateDeviceExtensionProperties(), [&](const auto& extension) {
        return std::string_view(extension.extensionName.data()) == name;
    });
}

/// Returns the name of the GPU that the splats will be drawn on by default. One that is asked for by name may
/// be a software driver, which should not slow the interface down too.
std::string likelyDevice(const std::string& asked) {
    const std::vector<std::string> names = asked.empty() ? listDevices() : std::vector<std::string>();
    return names.empty() ? "" : names.front();
}

/// Pictures arrive display-encoded, so a format that stores bytes as they are shows them exactly.
vk::SurfaceFormatKHR bestOf(const std::vector<vk::SurfaceFormatKHR>& offered) {
    using enum vk::Format;
    for (const vk::Format wanted : {eB8G8R8A8Unorm, eR8G8B8A8Unorm, eB8G8R8A8Srgb, eR8G8B8A8Srgb})
        for (const vk::SurfaceFormatKHR& format : offered)
            if (format.format == wanted && format.colorSpace == vk::ColorSpaceKHR::eSrgbNonlinear)
                return format;
    return offered.at(0);
}

/// Some surfaces leave their size to the swapchain.
vk::Extent2D extentOf(const vk::SurfaceCapabilitiesKHR& limits, Size size) {
    if (limits.currentExtent.width != UINT32_MAX)
        return limits.currentExtent;
    return {
        std::clamp<std::uint32_t>(size.width, limits.minImageExtent.width, limits.maxImageExtent.width),
        std::clamp<std::uint32_t>(size.height, limits.minImageExtent.height, limits.maxImageExtent.height)};
}

/// Returns the lowest bit, which is `opaque` wherever that is offered.
vk::CompositeAlphaFlagBitsKHR firstOf(vk::CompositeAlphaFlagsKHR modes) {
    const auto bits = static_cast<VkCompositeAlphaFlagsKHR>(modes);
    return static_cast<vk::CompositeAlphaFlagBitsKHR>(bits & -bits);
}

} // namespace

void changeUse(const vk::raii::CommandBuffer& commands, vk::Image image, const ImageUse& from,
               const ImageUse& to) {
    const vk::ImageMemoryBarrier2 barrier{.srcStageMask = from.stage,
                                          .srcAccessMask = from.access,
                                          .dstStageMask = to.stage,
                                          .dstAccessMask = to.access,
                                          .oldLayout = from.layout,
                                          .newLayout = to.layout,
                                          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .image = image,
                                          .subresourceRange = kWholeImage};
    commands.pipelineBarrier2KHR({.imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &barrier});
}

Screen::Screen(const Window& window, const std::string& deviceName) {
    instance_ = createInstance(loader_);
    surface_ = vk::raii::SurfaceKHR(instance_, window.createSurface(*instance_));
    chooseDevice(deviceName);
    format_ = bestOf(physical_.getSurfaceFormatsKHR(*surface_));
    createDevice();

    pool_ = device_.createCommandPool(
        {.flags = vk::CommandPoolCreateFlagBits::eResetCommandBuffer, .queueFamilyIndex = graphicsFamily_});
    for (vk::raii::CommandBuffer& commands :
         device_.allocateCommandBuffers({.commandPool = *pool_, .commandBufferCount = kFramesInFlight}))
        slots_.push_back({std::move(commands), device_.createSemaphore({}),
                          device_.createFence({.flags = vk::FenceCreateFlagBits::eSignaled})});
}

void Screen::chooseDevice(const std::string& name) {
    std::vector<vk::raii::PhysicalDevice> devices = instance_.enumeratePhysicalDevices();
    std::ranges::stable_partition(devices, [](const vk::raii::PhysicalDevice& device) {
        return device.getProperties().deviceType != vk::PhysicalDeviceType::eCpu;
    });
    const std::string drawing = likelyDevice(name);
    std::ranges::stable_partition(devices, [&](const vk::raii::PhysicalDevice& device) {
        return device.getProperties().deviceName.data() == drawing;
    });
    for (vk::raii::PhysicalDevice& device : devices) {
        if (device.getProperties().apiVersion < VK_API_VERSION_1_2 ||
            !std::ranges::all_of(kExtensions, [&](const char* each) { return hasExtension(device, each); }))
            continue;
        if (const std::optional<Families> families = familiesOf(device, *surface_)) {
            physical_ = std::move(device);
            graphicsFamily_ = families->graphics;
            presentFamily_ = families->present;
            return;
        }
    }
    throw Error(ErrorKind::device,
                "no device with Vulkan 1.2, dynamic rendering and synchronization2 can draw on this display");
}

std::optional<GpuId> Screen::importingGpu() const {
    if (!hasExtension(physical_, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME))
        return std::nullopt;
    return physical_.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceIDProperties>()
        .get<vk::PhysicalDeviceIDProperties>()
        .deviceUUID;
}

void Screen::createDevice() {
    const float priority = 1;
    std::vector<vk::DeviceQueueCreateInfo> queues;
    for (const std::uint32_t family : std::set{graphicsFamily_, presentFamily_})
        queues.push_back({.queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority});
    vk::PhysicalDeviceSynchronization2Features barriers{.synchronization2 = true};
    const vk::PhysicalDeviceDynamicRenderingFeatures features{.pNext = &barriers, .dynamicRendering = true};
    std::vector<const char*> extensions(kExtensions.begin(), kExtensions.end());
    for (const char* extension : {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, kPortabilitySubset})
        if (hasExtension(physical_, extension))
            extensions.push_back(extension);
    device_ = physical_.createDevice({.pNext = &features,
                                      .queueCreateInfoCount = static_cast<std::uint32_t>(queues.size()),
                                      .pQueueCreateInfos = queues.data(),
                                      .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                      .ppEnabledExtensionNames = extensions.data()});
}

void Screen::createSwapchain(Size size) {
    device_.waitIdle();
    const vk::SurfaceCapabilitiesKHR limits = physical_.getSurfaceCapabilitiesKHR(*surface_);
    extent_ = extentOf(limits, size);
    if (extent_.width == 0 || extent_.height == 0)
        return;

    targets_.clear();
    // It is retired even if no new one can be made.
    const vk::raii::SwapchainKHR old = std::move(swapchain_);
    const std::array families{graphicsFamily_, presentFamily_};
    const bool isShared = graphicsFamily_ != presentFamily_;
    swapchain_ = device_.createSwapchainKHR(
        {.surface = *surface_,
         .minImageCount = std::min(std::max(limits.minImageCount, 3U),
                                   limits.maxImageCount > 0 ? limits.maxImageCount : UINT32_MAX),
         .imageFormat = format_.format,
         .imageColorSpace = format_.colorSpace,
         .imageExtent = extent_,
         .imageArrayLayers = 1,
         .imageUsage = vk::ImageUsageFlagBits::eColorAttachment,
         .imageSharingMode = isShared ? vk::SharingMode::eConcurrent : vk::SharingMode::eExclusive,
         .queueFamilyIndexCount = isShared ? 2U : 0U,
         .pQueueFamilyIndices = families.data(),
         .preTransform = limits.currentTransform,
         .compositeAlpha = firstOf(limits.supportedCompositeAlpha),
         .presentMode = vk::PresentModeKHR::eFifo,
         .clipped = true,
         .oldSwapchain = *old});
    for (const vk::Image image : swapchain_.getImages())
        targets_.push_back({image,
                            device_.createImageView({.image = image,
                                                     .viewType = vk::ImageViewType::e2D,
                                                     .format = format_.format,
                                                     .subresourceRange = kWholeImage}),
                            device_.createSemaphore({})});
    madeFor_ = size;
}

vk::raii::DeviceMemory Screen::allocate(const vk::MemoryRequirements& needs,
                                        vk::MemoryPropertyFlags flags) const {
    const vk::PhysicalDeviceMemoryProperties memory = physical_.getMemoryProperties();
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type)
        if ((needs.memoryTypeBits >> type & 1) && (memory.memoryTypes[type].propertyFlags & flags) == flags)
            return device_.allocateMemory({.allocationSize = needs.size, .memoryTypeIndex = type});
    throw Error(ErrorKind::device, "the display's device has no suitable type of memory");
}

void Screen::submit(const Slot& slot, const Target& target, const std::function<void(const Frame&)>& record) {
    const ImageUse drawing{Stage::eColorAttachmentOutput,
                           vk::AccessFlagBits2::eColorAttachmentRead |
                               vk::AccessFlagBits2::eColorAttachmentWrite,
                           vk::ImageLayout::eColorAttachmentOptimal};
    slot.commands.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    changeUse(slot.commands, target.image, {drawing.stage}, drawing);
    record({slot.commands, turn_, *target.view, extent_});
    changeUse(slot.commands, target.image, drawing, {drawing.stage, {}, vk::ImageLayout::ePresentSrcKHR});
    slot.commands.end();

    const vk::PipelineStageFlags waitingStage = vk::PipelineStageFlagBits::eColorAttachmentOutput;
    device_.resetFences(*slot.ended);
    device_.getQueue(graphicsFamily_, 0)
        .submit(vk::SubmitInfo{.waitSemaphoreCount = 1,
                               .pWaitSemaphores = &*slot.acquired,
                               .pWaitDstStageMask = &waitingStage,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &*slot.commands,
                               .signalSemaphoreCount = 1,
                               .pSignalSemaphores = &*target.drawn},
                *slot.ended);
    turn_ = (turn_ + 1) % slots_.size();
}

bool Screen::present(Size size, const std::function<void(const Frame&)>& record) try {
    if (madeFor_ != size) {
        madeFor_ = {};
        createSwapchain(size);
    }
    const Slot& slot = slots_[turn_];
    if (madeFor_.empty() ||
        device_.waitForFences(*slot.ended, true, kPatienceNanoseconds) == vk::Result::eTimeout)
        return false;
    const auto [acquisition, index] = swapchain_.acquireNextImage(kPatienceNanoseconds, *slot.acquired);
    if (acquisition == vk::Result::eTimeout || acquisition == vk::Result::eNotReady)
        return false;

    submit(slot, targets_[index], record);
    const vk::Result presentation = device_.getQueue(presentFamily_, 0)
                                        .presentKHR({.waitSemaphoreCount = 1,
                                                     .pWaitSemaphores = &*targets_[index].drawn,
                                                     .swapchainCount = 1,
                                                     .pSwapchains = &*swapchain_,
                                                     .pImageIndices = &index});
    if (presentation == vk::Result::eSuboptimalKHR)
        madeFor_ = {};
    return true;
} catch (const vk::OutOfDateKHRError&) {
    madeFor_ = {};
    return false;
}

void Screen::finish() const noexcept {
    // A device that is lost is idle too, so the result does not matter.
    device_.getDispatcher()->vkDeviceWaitIdle(*device_);
}

} // namespace stipple::viewer
