#include "viewer/headset/graphics.hpp"

#include <stipple/error.hpp>

namespace stipple::viewer {
namespace {

/// Runtimes are tested with older versions than drivers have, and every later driver has the extensions.
constexpr std::uint32_t kVulkanVersion = VK_API_VERSION_1_2;

/// OpenXR and Vulkan each have a result for the same call.
void checkBoth(XrResult result, const VkResult& ofVulkan, const char* doing) {
    check(result, doing);
    if (ofVulkan != VK_SUCCESS)
        throw Error(ErrorKind::device, std::string("Vulkan failed while ") + doing + ": " +
                                           vk::to_string(static_cast<vk::Result>(ofVulkan)));
}

std::uint32_t familyFor(const vk::raii::Instance& instance, const vk::raii::PhysicalDevice& physical) {
    std::optional<std::string> first;
    for (std::uint32_t family = 0; family < physical.getQueueFamilyProperties().size(); ++family) {
        const std::optional<std::string> reason =
            whyUnsupported(*instance, *physical, family, kVulkanVersion);
        if (!reason)
            return family;
        first = first.value_or(*reason);
    }
    throw Error(ErrorKind::device,
                "the headset's GPU cannot draw splats: " + first.value_or("it has no queue"));
}

} // namespace

Graphics::Graphics(const Runtime& runtime) {
    // The runtime makes no session unless it has been asked this.
    XrGraphicsRequirementsVulkanKHR needs{XR_TYPE_GRAPHICS_REQUIREMENTS_VULKAN_KHR};
    check(runtime.xrGetVulkanGraphicsRequirements2KHR(runtime.instance, runtime.system, &needs),
          "looking for its GPU");

    const PFN_vkGetInstanceProcAddr find = loader.getDispatcher()->vkGetInstanceProcAddr;
    const vk::ApplicationInfo application{.pApplicationName = "Stipple", .apiVersion = kVulkanVersion};
    const VkInstanceCreateInfo instanceInfo = vk::InstanceCreateInfo{.pApplicationInfo = &application};
    const XrVulkanInstanceCreateInfoKHR forInstance{.type = XR_TYPE_VULKAN_INSTANCE_CREATE_INFO_KHR,
                                                    .systemId = runtime.system,
                                                    .pfnGetInstanceProcAddr = find,
                                                    .vulkanCreateInfo = &instanceInfo};
    VkInstance madeInstance = VK_NULL_HANDLE;
    VkResult result = VK_SUCCESS;
    checkBoth(runtime.xrCreateVulkanInstanceKHR(runtime.instance, &forInstance, &madeInstance, &result),
              result, "starting Vulkan");
    instance = vk::raii::Instance(loader, madeInstance);

    const XrVulkanGraphicsDeviceGetInfoKHR forPhysical{.type = XR_TYPE_VULKAN_GRAPHICS_DEVICE_GET_INFO_KHR,
                                                       .systemId = runtime.system,
                                                       .vulkanInstance = madeInstance};
    VkPhysicalDevice chosen = VK_NULL_HANDLE;
    check(runtime.xrGetVulkanGraphicsDevice2KHR(runtime.instance, &forPhysical, &chosen),
          "looking for its GPU");
    physical = vk::raii::PhysicalDevice(instance, chosen);
    family = familyFor(instance, physical);

    vk::PhysicalDeviceVulkan12Features features12;
    ExtensionFeatures extensionFeatures;
    enableFeatures(features12, extensionFeatures);
    // A runtime adds the structures of single features, which may not stand beside that of all of Vulkan 1.2.
    const vk::PhysicalDeviceBufferDeviceAddressFeatures features{.pNext = features12.pNext,
                                                                 .bufferDeviceAddress = true};
    const float priority = 1;
    const vk::DeviceQueueCreateInfo oneQueue{
        .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo deviceInfo =
        vk::DeviceCreateInfo{.pNext = &features,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &oneQueue,
                             .enabledExtensionCount = kVulkan12Extensions.size(),
                             .ppEnabledExtensionNames = kVulkan12Extensions.data()};
    const XrVulkanDeviceCreateInfoKHR forDevice{.type = XR_TYPE_VULKAN_DEVICE_CREATE_INFO_KHR,
                                                .systemId = runtime.system,
                                                .pfnGetInstanceProcAddr = find,
                                                .vulkanPhysicalDevice = chosen,
                                                .vulkanCreateInfo = &deviceInfo};
    VkDevice madeDevice = VK_NULL_HANDLE;
    checkBoth(runtime.xrCreateVulkanDeviceKHR(runtime.instance, &forDevice, &madeDevice, &result), result,
              "opening the GPU");
    device = vk::raii::Device(physical, madeDevice);
    queue = device.getQueue(family, 0);
}

HostDevice Graphics::forStipple() {
    return {.instance = *instance,
            .physicalDevice = *physical,
            .device = *device,
            .queueFamily = family,
            .queue = *queue,
            .lockQueue = [this] { queueMutex.lock(); },
            .unlockQueue = [this] { queueMutex.unlock(); },
            .apiVersion = kVulkanVersion};
}

void Graphics::waitUntilIdle() {
    const std::scoped_lock lock(queueMutex);
    // This is called while unwinding too, so it must not throw for a lost device.
    device.getDispatcher()->vkQueueWaitIdle(*queue);
}

} // namespace stipple::viewer
