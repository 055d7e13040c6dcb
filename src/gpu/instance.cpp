// This file finds a driver and chooses a device.

#include "gpu/handles.hpp"
#include "io/shared_library.hpp"

#include <stipple/host_device.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace stipple {
namespace gpu {
namespace {

[[noreturn]] void failWithoutDriver(std::string_view cause) {
#ifdef _WIN32
    fail(ErrorKind::device, "{}. Install the driver from your GPU's maker, which brings Vulkan", cause);
#else
    fail(ErrorKind::device,
         "{}. Install your GPU's Vulkan driver, or Mesa's, which also draws without a GPU "
         "(Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers). NVIDIA's driver also needs "
         "libegl1, even with no display",
         cause);
#endif
}

/// The callback takes Vulkan's C types in older headers, and its C++ types in newer ones.
constexpr auto kPassOnMessage = [](auto /*severity*/, auto /*types*/, const auto* data,
                                   void* instance) -> VkBool32 {
    static_cast<Instance*>(instance)->onMessage(data->pMessage);
    return VK_FALSE;
};

std::string nameOf(const vk::raii::PhysicalDevice& device) {
    return device.getProperties().deviceName.data();
}

std::string lowerCase(std::string text) {
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
    return text;
}

vk::raii::Context openLoader() {
    const AnyFunction entry = functionOf(kVulkanLoader, "vkGetInstanceProcAddr");
    if (!entry)
        failWithoutDriver("the Vulkan loader is not installed");
    return {reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry)};
}

/// The loader hides drivers such as MoltenVK unless it is asked for them. An old loader knows nothing of
/// that, and to list its extensions first would load every driver once more.
vk::raii::Instance createInstance(const vk::raii::Context& loader, vk::InstanceCreateInfo info,
                                  std::vector<const char*> extensions) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
    info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    try {
        return loader.createInstance(info);
    } catch (const vk::ExtensionNotPresentError&) {
        info.flags = {};
        --info.enabledExtensionCount;
        return loader.createInstance(info);
    }
}

/// Returns something that Vulkan 1.3 guarantees and Stipple uses, if the device has no extension for it.
std::optional<std::string> missingFromVulkan13(const vk::raii::PhysicalDevice& device) {
    for (const char* extension : kVulkan12Extensions)
        if (!hasExtension(device, extension))
            return extension;
    // The other two extensions have no optional part.
    const auto chain = device.getFeatures2<vk::PhysicalDeviceFeatures2, vk::PhysicalDeviceVulkan12Features,
                                           vk::PhysicalDeviceExtendedDynamicStateFeaturesEXT,
                                           vk::PhysicalDeviceSubgroupSizeControlFeatures>();
    if (!chain.get<vk::PhysicalDeviceVulkan12Features>().bufferDeviceAddress)
        return "buffer device addresses";
    if (!chain.get<vk::PhysicalDeviceExtendedDynamicStateFeaturesEXT>().extendedDynamicState)
        return "extended dynamic state";
    const auto& subgroups = chain.get<vk::PhysicalDeviceSubgroupSizeControlFeatures>();
    if (!subgroups.subgroupSizeControl || !subgroups.computeFullSubgroups)
        return "control of the subgroup size";
    return std::nullopt;
}

int slownessOf(const vk::raii::PhysicalDevice& device) {
    using enum vk::PhysicalDeviceType;
    constexpr std::array kFastestFirst{eDiscreteGpu, eIntegratedGpu, eVirtualGpu, eOther, eCpu};
    return static_cast<int>(std::ranges::find(kFastestFirst, device.getProperties().deviceType) -
                            kFastestFirst.begin());
}

/// Returns whether the user has told the loader or a driver which device to list first.
bool isOrderChosen() {
    constexpr std::array kVariables{"DRI_PRIME", "MESA_VK_DEVICE_SELECT", "VK_LOADER_DEVICE_SELECT"};
    return std::ranges::any_of(kVariables, [](const char* name) {
        const char* const value = std::getenv(name);
        return value && *value != '\0';
    });
}

struct Candidate {
    vk::raii::PhysicalDevice device;
    std::string name;

    /// The obstacle says why the device cannot be used, in a sentence that starts with its name.
    std::optional<std::string> obstacle;
};

/// Returns all devices, in the order in which they are tried.
std::vector<Candidate> candidatesOf(const vk::raii::Instance& instance) {
    std::vector<vk::raii::PhysicalDevice> devices;
    try {
        devices = instance.enumeratePhysicalDevices();
    } catch (const vk::InitializationFailedError&) {
        return {}; // The loader throws this if no installed driver found its hardware.
    }
    // Left to itself, Mesa lists the GPU of the display first, which on a laptop is the slower one.
    if (!isOrderChosen())
        std::ranges::stable_sort(devices, {}, slownessOf);
    std::vector<Candidate> candidates;
    candidates.reserve(devices.size());
    for (const vk::raii::PhysicalDevice& device : devices) {
        Candidate& candidate = candidates.emplace_back(device, nameOf(device));
        if (const std::optional<std::string> shortcoming = shortcomingOf(device, apiVersionFor(device)))
            candidate.obstacle = fmt::format("{} lacks {}", candidate.name, *shortcoming);
    }
    return candidates;
}

std::vector<std::string> usableNamesOf(const std::vector<Candidate>& candidates) {
    std::vector<std::string> names;
    for (const Candidate& candidate : candidates)
        if (!candidate.obstacle)
            names.push_back(candidate.name);
    return names;
}

/// Returns the candidates that DeviceOptions::name asks for.
std::vector<Candidate> matching(const std::vector<Candidate>& candidates, const std::string& name) {
    for (std::size_t place = 0; const Candidate& candidate : candidates)
        if (!candidate.obstacle && name == std::to_string(place++))
            return {candidate};
    std::vector<Candidate> matches;
    // A lone digit is a place in the list, although most names hold one too.
    if (name.size() != 1 || !std::isdigit(static_cast<unsigned char>(name[0])))
        std::ranges::copy_if(candidates, std::back_inserter(matches), [&](const Candidate& candidate) {
            return lowerCase(candidate.name).find(lowerCase(name)) != std::string::npos;
        });
    if (matches.empty() && !usableNamesOf(candidates).empty())
        fail(ErrorKind::device, "no device matches \"{}\"; counting from 0, there are: {}", name,
             fmt::join(usableNamesOf(candidates), "; "));
    return matches.empty() ? candidates : matches;
}

} // namespace

std::optional<std::uint32_t> findComputeFamily(const vk::raii::PhysicalDevice& device) {
    const std::vector<vk::QueueFamilyProperties> families = device.getQueueFamilyProperties();
    const auto best = std::ranges::max_element(families, {}, [](const vk::QueueFamilyProperties& family) {
        return std::tuple(static_cast<bool>(family.queueFlags & vk::QueueFlagBits::eCompute),
                          family.timestampValidBits > 0, !(family.queueFlags & vk::QueueFlagBits::eGraphics));
    });
    if (best == families.end() || !(best->queueFlags & vk::QueueFlagBits::eCompute))
        return std::nullopt;
    return static_cast<std::uint32_t>(best - families.begin());
}

std::uint32_t apiVersionFor(const vk::raii::PhysicalDevice& device) {
    return device.getProperties().apiVersion >= VK_API_VERSION_1_3 ? VK_API_VERSION_1_3 : VK_API_VERSION_1_2;
}

std::optional<std::string> shortcomingOf(const vk::raii::PhysicalDevice& device, std::uint32_t apiVersion) {
    const bool usesExtensions = apiVersion < VK_API_VERSION_1_3;
    if (const std::uint32_t version = device.getProperties().apiVersion;
        version < (usesExtensions ? VK_API_VERSION_1_2 : VK_API_VERSION_1_3))
        return fmt::format("Vulkan 1.{} (its driver has {}.{})", usesExtensions ? 2 : 3,
                           VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version));
    if (std::optional<std::string> missing = usesExtensions ? missingFromVulkan13(device) : std::nullopt)
        return missing;
    if (!findComputeFamily(device))
        return "a compute queue";
    const auto chain =
        device.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceSubgroupProperties>();
    const vk::SubgroupFeatureFlags operations =
        chain.get<vk::PhysicalDeviceSubgroupProperties>().supportedOperations;
    if (!(operations & vk::SubgroupFeatureFlagBits::eArithmetic))
        return "subgroup arithmetic";
    if (!(operations & vk::SubgroupFeatureFlagBits::eBallot))
        return "subgroup ballots";
    if (!(operations & vk::SubgroupFeatureFlagBits::eShuffle))
        return "subgroup shuffles";
    const vk::PhysicalDeviceLimits& limits = chain.get<vk::PhysicalDeviceProperties2>().properties.limits;
    // Vulkan promises only 128 before 1.4, and `project` has a thread for each slot of a group.
    if (const std::uint32_t threads =
            std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
        threads < 256)
        return fmt::format("workgroups of 256 threads (it allows {})", threads);
    return std::nullopt;
}

Instance::Instance(VkInstance hosts) : loader(openLoader()), instance({loader, hosts}, true) {}

Instance::Instance(std::function<void(const std::string&)> onValidationMessage)
    : onMessage(std::move(onValidationMessage)), loader(openLoader()), instance(nullptr, false) {
    const vk::ApplicationInfo application{.pEngineName = "Stipple", .apiVersion = VK_API_VERSION_1_3};
    vk::InstanceCreateInfo info{.pApplicationInfo = &application};
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    std::vector<const char*> extensions;
    const auto synchronisation = vk::ValidationFeatureEnableEXT::eSynchronizationValidation;
    const vk::ValidationFeaturesEXT checks{.enabledValidationFeatureCount = 1,
                                           .pEnabledValidationFeatures = &synchronisation};
    if (onMessage) {
        info.pNext = &checks;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &layer;
        extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    }
    try {
        instance = createInstance(loader, info, std::move(extensions));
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
                                                   .pfnUserCallback = kPassOnMessage,
                                                   .pUserData = this});
}

std::unique_ptr<Device::Handles> openDevice(const DeviceOptions& options) {
    const auto instance = std::make_shared<const Instance>(options.onValidationMessage);
    const std::vector<Candidate> candidates = candidatesOf(instance->instance);
    if (candidates.empty())
        failWithoutDriver("no Vulkan device was found");
    std::vector<std::string> obstacles;
    for (const auto& [device, name, obstacle] : matching(candidates, options.name)) {
        if (obstacle) {
            obstacles.push_back(*obstacle);
            continue;
        }
        try {
            auto opened = std::make_unique<Device::Handles>(instance, device);
            const bool isSoftware = device.getProperties().deviceType == vk::PhysicalDeviceType::eCpu;
            if (options.onWarning && !obstacles.empty())
                options.onWarning(fmt::format("{}; {} draws instead{}", fmt::join(obstacles, "; "), name,
                                              isSoftware ? ", on the CPU and far more slowly" : ""));
            return opened;
        } catch (const vk::SystemError& error) {
            obstacles.push_back(fmt::format("{} cannot be opened ({})", name, error.what()));
        }
    }
    const std::string causes = fmt::format("{}", fmt::join(obstacles, "; "));
    if (usableNamesOf(candidates).empty())
        fail(ErrorKind::device,
             "{}. A newer driver may have that, and Mesa's also draws without a GPU (Debian and Ubuntu: apt "
             "install mesa-vulkan-drivers)",
             causes);
    throw Error(ErrorKind::device, causes);
}

} // namespace gpu

std::vector<std::string> listDevices() {
    return gpu::guarded("listing devices", [] {
        const gpu::Instance instance(DeviceOptions().onValidationMessage);
        return gpu::usableNamesOf(gpu::candidatesOf(instance.instance));
    });
}

} // namespace stipple
