// Finding a driver and choosing a device.

#include "gpu/handles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace stipple {
namespace gpu {
namespace {

[[noreturn]] void failWithoutDriver(std::string_view cause) {
    fail(ErrorKind::device,
         "{}. Install your GPU's Vulkan driver, or Mesa's, which also draws without a GPU "
         "(Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers). NVIDIA's driver also needs "
         "libegl1, even with no display",
         cause);
}

VKAPI_ATTR VkBool32 VKAPI_CALL passOnMessage(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                             VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                             const VkDebugUtilsMessengerCallbackDataEXT* data,
                                             void* instance) {
    static_cast<Instance*>(instance)->onMessage(data->pMessage);
    return VK_FALSE;
}

std::string nameOf(const vk::raii::PhysicalDevice& device) {
    return device.getProperties().deviceName.data();
}

std::string lowerCase(std::string text) {
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
    return text;
}

vk::raii::Context openLoader() {
    try {
        return {};
    } catch (const std::runtime_error&) {
        failWithoutDriver("the Vulkan loader is not installed");
    }
}

int slownessOf(const vk::raii::PhysicalDevice& device) {
    using enum vk::PhysicalDeviceType;
    constexpr std::array kFastestFirst{eDiscreteGpu, eIntegratedGpu, eVirtualGpu, eOther, eCpu};
    return static_cast<int>(std::ranges::find(kFastestFirst, device.getProperties().deviceType) -
                            kFastestFirst.begin());
}

std::vector<vk::raii::PhysicalDevice> usableDevices(const vk::raii::Instance& instance) {
    std::vector<vk::raii::PhysicalDevice> devices;
    try {
        devices = instance.enumeratePhysicalDevices();
    } catch (const vk::InitializationFailedError&) {
        return {}; // The loader's way to say that no installed driver found its hardware.
    }
    std::erase_if(devices, [](const auto& device) { return shortcomingOf(device).has_value(); });
    std::ranges::stable_sort(devices, {}, slownessOf);
    return devices;
}

std::vector<std::string> namesOf(const std::vector<vk::raii::PhysicalDevice>& devices) {
    std::vector<std::string> names(devices.size());
    std::ranges::transform(devices, names.begin(), nameOf);
    return names;
}

} // namespace

std::optional<std::uint32_t> findComputeFamily(const vk::raii::PhysicalDevice& device) {
    const std::vector<vk::QueueFamilyProperties> families = device.getQueueFamilyProperties();
    std::optional<std::uint32_t> found;
    for (std::uint32_t family = 0; family < families.size(); ++family) {
        if (!(families[family].queueFlags & vk::QueueFlagBits::eCompute) ||
            families[family].timestampValidBits == 0)
            continue;
        if (!(families[family].queueFlags & vk::QueueFlagBits::eGraphics))
            return family;
        found = found.value_or(family);
    }
    return found;
}

std::optional<std::string_view> shortcomingOf(const vk::raii::PhysicalDevice& device) {
    if (device.getProperties().apiVersion < VK_API_VERSION_1_3)
        return "Vulkan 1.3";
    if (!findComputeFamily(device))
        return "a compute queue with timestamps";
    const auto chain =
        device.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceSubgroupProperties>();
    if (!(chain.get<vk::PhysicalDeviceSubgroupProperties>().supportedOperations &
          vk::SubgroupFeatureFlagBits::eArithmetic))
        return "subgroup arithmetic";
    const vk::PhysicalDeviceLimits& limits = chain.get<vk::PhysicalDeviceProperties2>().properties.limits;
    if (limits.maxComputeWorkGroupInvocations < 256 || limits.maxComputeSharedMemorySize < 32768)
        return "workgroups of 256 threads with 32 KiB of shared memory";
    return std::nullopt;
}

Instance::Instance(VkInstance hosts) : loader(openLoader()), instance({loader, hosts}, true) {}

Instance::Instance(std::function<void(const std::string&)> onValidationMessage)
    : onMessage(std::move(onValidationMessage)), loader(openLoader()), instance(nullptr, false) {
    const vk::ApplicationInfo application{.pEngineName = "Stipple", .apiVersion = VK_API_VERSION_1_3};
    vk::InstanceCreateInfo info{.pApplicationInfo = &application};
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const auto synchronisation = vk::ValidationFeatureEnableEXT::eSynchronizationValidation;
    const vk::ValidationFeaturesEXT checks{.enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &synchronisation};
    if (onMessage) {
        info.pNext = &checks;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &layer;
        info.enabledExtensionCount = extensions.size();
        info.ppEnabledExtensionNames = extensions.data();
    }
    try {
        instance = loader.createInstance(info);
    } catch (const vk::IncompatibleDriverError&) {
        failWithoutDriver("no Vulkan driver was found");
    } catch (const vk::LayerNotPresentError&) {
        fail(ErrorKind::device,
             "Vulkan's validation layer is not installed (Debian: vulkan-validationlayers)");
    }

    using Severity = vk::DebugUtilsMessageSeverityFlagBitsEXT;
    using Type = vk::DebugUtilsMessageTypeFlagBitsEXT;
    if (onMessage)
        messenger =
            instance.createDebugUtilsMessengerEXT({.messageSeverity = Severity::eWarning | Severity::eError,
                                                   .messageType = Type::eValidation | Type::ePerformance,
                                                   .pfnUserCallback = passOnMessage,
                                                   .pUserData = this});
}

vk::raii::PhysicalDevice Instance::choose(const std::string& name) const {
    std::vector<vk::raii::PhysicalDevice> devices = usableDevices(instance);
    if (devices.empty())
        failWithoutDriver("no device with Vulkan 1.3 was found");
    for (std::size_t index = 0; index < devices.size(); ++index)
        if (name == std::to_string(index))
            return std::move(devices[index]);
    // A lone digit is a place in the list, although most names hold one too.
    if (name.size() != 1 || !std::isdigit(static_cast<unsigned char>(name[0])))
        for (vk::raii::PhysicalDevice& device : devices)
            if (lowerCase(nameOf(device)).find(lowerCase(name)) != std::string::npos)
                return std::move(device);
    fail(ErrorKind::device, "no device matches \"{}\"; counting from 0, there are: {}", name,
         fmt::join(namesOf(devices), "; "));
}

} // namespace gpu

std::vector<std::string> listDevices() {
    return gpu::guarded("listing devices", [] {
        const gpu::Instance instance(DeviceOptions().onValidationMessage);
        return gpu::namesOf(gpu::usableDevices(instance.instance));
    });
}

} // namespace stipple
