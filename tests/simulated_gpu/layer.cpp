#include "simulated_gpu/layer.hpp"

#include "simulated_gpu/workgroup.hpp"

#include <vulkan/vk_layer.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>

namespace stipple::test {
namespace {

constexpr std::string_view kPortabilitySubset = "VK_KHR_portability_subset";

struct Instance {
    VkInstance handle = VK_NULL_HANDLE;
    std::vector<SimulatedGpu> gpus;

    /// These lead to the layers and the driver below this one.
    PFN_vkGetInstanceProcAddr below = nullptr;
    std::map<std::string_view, PFN_vkVoidFunction> functions;
};

struct Device {
    PFN_vkGetDeviceProcAddr below = nullptr;
    VkDevice handle = VK_NULL_HANDLE;
    SimulatedGpu gpu;
    int resetsAtStart = 0;
    std::map<VkDeviceMemory, std::uint64_t> allocations;
    std::map<VkShaderModule, std::vector<std::uint32_t>> shaders;
};

/// The maps go by the loader's table, which an object shares with those that were made from it. A table's
/// address may be used again, and then the new object replaces the old.
struct Objects {
    std::recursive_mutex mutex;
    std::map<const void*, Instance> instances;
    std::map<const void*, Device> devices;
    std::atomic<int> resets = 0;
};

/// They are never destroyed, since a program's static objects may still close a device.
Objects& objects() {
    static auto* const all = new Objects;
    return *all;
}

const void* tableOf(const void* handle) {
    return *static_cast<const void* const*>(handle);
}

Instance& instanceOf(const void* handle) {
    const std::scoped_lock lock(objects().mutex);
    return objects().instances[tableOf(handle)];
}

Device& deviceOf(const void* handle) {
    const std::scoped_lock lock(objects().mutex);
    return objects().devices[tableOf(handle)];
}

#define INSTANCE_CALL(name) reinterpret_cast<PFN_##name>(instanceOf(physical).functions.at(#name))
#define DEVICE_CALL(owner, name)                                                                             \
    reinterpret_cast<PFN_##name>(deviceOf(owner).below(deviceOf(owner).handle, #name))

VkResult refuse(const std::string& what) {
    std::fprintf(stderr, "The simulated GPU refuses %s\n", what.c_str());
    return VK_ERROR_INITIALIZATION_FAILED;
}

template <typename Struct>
Struct* findIn(const void* chain, VkStructureType type) {
    auto* link = static_cast<VkBaseOutStructure*>(const_cast<void*>(chain));
    while (link && link->sType != type)
        link = link->pNext;
    return reinterpret_cast<Struct*>(link);
}

/// Takes this layer off the loader's list, and returns its entry.
template <typename CreateInfo>
auto takeLink(const void* chain, VkStructureType type) {
    auto* info = findIn<CreateInfo>(chain, type);
    while (info->function != VK_LAYER_LINK_INFO)
        info = findIn<CreateInfo>(info->pNext, type);
    const auto link = *info->u.pLayerInfo;
    info->u.pLayerInfo = link.pNext;
    return link;
}

const SimulatedGpu* simulatedAs(VkPhysicalDevice physical) {
    const Instance& instance = instanceOf(physical);
    std::vector<VkPhysicalDevice> all(instance.gpus.size());
    auto count = static_cast<std::uint32_t>(all.size());
    INSTANCE_CALL(vkEnumeratePhysicalDevices)(instance.handle, &count, all.data());
    const auto found = std::ranges::find(all, physical);
    return found == all.end() ? nullptr : &instance.gpus[found - all.begin()];
}

VkResult createInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* handle) {
    Instance instance{.gpus = simulation().gpus,
                      .below = takeLink<VkLayerInstanceCreateInfo>(
                                   info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                                   .pfnNextGetInstanceProcAddr};
    // A validation layer below this one then applies the rules of Vulkan 1.2.
    VkInstanceCreateInfo lowered = *info;
    VkApplicationInfo application{};
    if (info->pApplicationInfo && instance.gpus.at(0).minorVersion == 2) {
        application = *info->pApplicationInfo;
        application.apiVersion = std::min(application.apiVersion, VK_API_VERSION_1_2);
        lowered.pApplicationInfo = &application;
    }
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(instance.below(nullptr, "vkCreateInstance"));
    const VkResult result = create(&lowered, allocator, handle);
    if (result != VK_SUCCESS)
        return result;
    instance.handle = *handle;
    // Asked later, the loader would answer with the top of the chain.
    for (const char* name :
         {"vkCreateDevice", "vkEnumerateDeviceExtensionProperties", "vkEnumeratePhysicalDevices",
          "vkGetPhysicalDeviceProperties", "vkGetPhysicalDeviceProperties2",
          "vkGetPhysicalDeviceMemoryProperties", "vkGetPhysicalDeviceQueueFamilyProperties"})
        instance.functions[name] = instance.below(*handle, name);
    instanceOf(*handle) = std::move(instance);
    return result;
}

VkResult createDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
    const SimulatedGpu* const simulated = simulatedAs(physical);
    const SimulatedGpu gpu = simulated ? *simulated : SimulatedGpu{};
    if (!gpu.opens)
        return VK_ERROR_INITIALIZATION_FAILED;
    if (gpu.minorVersion < 3 &&
        findIn<void>(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES))
        return refuse("the features of Vulkan 1.3");
    std::vector<const char*> extensions(info->ppEnabledExtensionNames,
                                        info->ppEnabledExtensionNames + info->enabledExtensionCount);
    if (std::ranges::count(extensions, std::string_view(gpu.lackedExtension)) > 0)
        return refuse(gpu.lackedExtension);
    if (gpu.isPortable && std::erase(extensions, kPortabilitySubset) == 0)
        return refuse("a device without the portability subset");
    VkDeviceCreateInfo real = *info;
    real.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
    real.ppEnabledExtensionNames = extensions.data();
    const PFN_vkGetDeviceProcAddr below =
        takeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
            .pfnNextGetDeviceProcAddr;
    const VkResult result = INSTANCE_CALL(vkCreateDevice)(physical, &real, allocator, device);
    if (result == VK_SUCCESS)
        deviceOf(*device) = {below, *device, gpu, objects().resets};
    return result;
}

void getProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
    INSTANCE_CALL(vkGetPhysicalDeviceProperties)(physical, properties);
    const SimulatedGpu* const gpu = simulatedAs(physical);
    if (!gpu)
        return;
    std::snprintf(properties->deviceName, sizeof properties->deviceName, "Simulated %d",
                  static_cast<int>(gpu - instanceOf(physical).gpus.data()));
    properties->apiVersion = VK_MAKE_API_VERSION(0, 1, gpu->minorVersion, 0);
    properties->deviceType =
        gpu->isDiscrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    VkPhysicalDeviceLimits& limits = properties->limits;
    limits.maxComputeSharedMemorySize = gpu->sharedBytes;
    limits.maxComputeWorkGroupInvocations = gpu->maxThreads;
    std::ranges::fill(limits.maxComputeWorkGroupSize, gpu->maxThreads);
    limits.maxMemoryAllocationCount = gpu->maxAllocations;
    limits.timestampComputeAndGraphics = gpu->hasTimestamps;
}

void getProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
    INSTANCE_CALL(vkGetPhysicalDeviceProperties2)(physical, properties);
    getProperties(physical, &properties->properties);
    auto* const buffers = findIn<VkPhysicalDeviceMaintenance4Properties>(
        properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
    if (const SimulatedGpu* gpu = simulatedAs(physical); gpu && buffers)
        buffers->maxBufferSize = gpu->maxBufferBytes;
}

void getQueueFamilies(VkPhysicalDevice physical, std::uint32_t* count, VkQueueFamilyProperties* families) {
    INSTANCE_CALL(vkGetPhysicalDeviceQueueFamilyProperties)(physical, count, families);
    if (const SimulatedGpu* gpu = simulatedAs(physical); gpu && !gpu->hasTimestamps && families)
        for (VkQueueFamilyProperties& family : std::span(families, *count))
            family.timestampValidBits = 0;
}

VkResult listExtensions(VkPhysicalDevice physical, const char* layer, std::uint32_t* count,
                        VkExtensionProperties* extensions) {
    const auto listBelow = INSTANCE_CALL(vkEnumerateDeviceExtensionProperties);
    const SimulatedGpu* const gpu = simulatedAs(physical);
    if (!gpu || layer)
        return listBelow(physical, layer, count, extensions);
    std::uint32_t real = 0;
    listBelow(physical, nullptr, &real, nullptr);
    std::vector<VkExtensionProperties> all(real);
    listBelow(physical, nullptr, &real, all.data());
    std::erase_if(all, [&](const VkExtensionProperties& extension) {
        const std::string_view name = extension.extensionName;
        return name == gpu->lackedExtension || name == VK_EXT_MEMORY_BUDGET_EXTENSION_NAME;
    });
    if (simulation().tellsBudget)
        all.push_back({VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1});
    if (gpu->isPortable)
        std::ranges::copy(kPortabilitySubset, all.emplace_back().extensionName);
    const auto total = static_cast<std::uint32_t>(all.size());
    *count = extensions ? std::min(*count, total) : total;
    if (extensions)
        std::copy_n(all.begin(), *count, extensions);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

void getMemoryProperties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2* properties) {
    INSTANCE_CALL(vkGetPhysicalDeviceMemoryProperties)(physical, &properties->memoryProperties);
    if (auto* const budget = findIn<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
            properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)) {
        std::ranges::fill(budget->heapBudget, simulation().capacity.load());
        std::ranges::fill(budget->heapUsage, simulation().allocated.load());
    }
}

VkResult allocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
    const std::scoped_lock lock(objects().mutex);
    if (simulation().allocated + info->allocationSize > simulation().capacity) {
        ++simulation().refusals;
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    const VkResult result = DEVICE_CALL(device, vkAllocateMemory)(device, info, allocator, memory);
    if (result == VK_SUCCESS)
        simulation().allocated += deviceOf(device).allocations[*memory] = info->allocationSize;
    return result;
}

void freeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
    {
        const std::scoped_lock lock(objects().mutex);
        simulation().allocated -= deviceOf(device).allocations[memory];
        deviceOf(device).allocations.erase(memory);
    }
    DEVICE_CALL(device, vkFreeMemory)(device, memory, allocator);
}

VkResult createShader(VkDevice device, const VkShaderModuleCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkShaderModule* shader) {
    constexpr std::uint32_t kSpirv15 = 0x10500;
    if (deviceOf(device).gpu.minorVersion < 3 && info->pCode[1] > kSpirv15)
        return refuse("SPIR-V 1.6");
    const VkResult result = DEVICE_CALL(device, vkCreateShaderModule)(device, info, allocator, shader);
    const std::scoped_lock lock(objects().mutex);
    if (result == VK_SUCCESS)
        deviceOf(device).shaders[*shader].assign(info->pCode, info->pCode + info->codeSize / 4);
    return result;
}

/// Returns the limit that a compute shader passes, if it passes any.
std::optional<std::string> excessOf(VkDevice device, const VkPipelineShaderStageCreateInfo& stage) try {
    std::map<std::uint32_t, std::uint32_t> constants;
    if (const VkSpecializationInfo* const given = stage.pSpecializationInfo)
        for (const VkSpecializationMapEntry& entry : std::span(given->pMapEntries, given->mapEntryCount))
            std::memcpy(&constants[entry.constantID], static_cast<const char*>(given->pData) + entry.offset,
                        4);
    const std::scoped_lock lock(objects().mutex);
    const Device& known = deviceOf(device);
    const Workgroup needed = workgroupOf(known.shaders.at(stage.module), constants);
    if (needed.threads > known.gpu.maxThreads)
        return "a workgroup of " + std::to_string(needed.threads) + " threads";
    if (needed.sharedBytes > known.gpu.sharedBytes)
        return std::to_string(needed.sharedBytes) + " bytes of shared memory";
    return std::nullopt;
} catch (const std::out_of_range& error) {
    return std::string("a shader that it cannot measure: ") + error.what();
}

VkResult createComputePipelines(VkDevice device, VkPipelineCache cache, std::uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
    std::fill_n(pipelines, count, VkPipeline{});
    for (const VkComputePipelineCreateInfo& info : std::span(infos, count))
        if (const std::optional<std::string> excess = excessOf(device, info.stage))
            return refuse(*excess);
    return DEVICE_CALL(device, vkCreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
}

VkResult createQueryPool(VkDevice device, const VkQueryPoolCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkQueryPool* pool) {
    if (info->queryType == VK_QUERY_TYPE_TIMESTAMP && !deviceOf(device).gpu.hasTimestamps)
        return refuse("timestamps");
    return DEVICE_CALL(device, vkCreateQueryPool)(device, info, allocator, pool);
}

bool isLost(const void* handle) {
    const Device& device = deviceOf(handle);
    return device.gpu.canBeLost && device.resetsAtStart != objects().resets;
}

void countSubmission() {
    const std::scoped_lock lock(objects().mutex);
    Simulation& state = simulation();
    ++state.submissions;
    if (const char* const file = std::getenv("STIPPLE_SIMULATED_RESET")) {
        int count = 0;
        std::ifstream(file) >> count;
        if (std::error_code ignored; count > 0 && std::filesystem::remove(file, ignored))
            state.submissionsUntilReset = count;
    }
    if (state.submissionsUntilReset > 0 && --state.submissionsUntilReset == 0)
        ++objects().resets;
}

VkResult submit(VkQueue queue, std::uint32_t count, const VkSubmitInfo* submissions, VkFence fence) {
    if (isLost(queue))
        return VK_ERROR_DEVICE_LOST;
    countSubmission();
    return DEVICE_CALL(queue, vkQueueSubmit)(queue, count, submissions, fence);
}

VkResult waitForFences(VkDevice device, std::uint32_t count, const VkFence* fences, VkBool32 waitsForAll,
                       std::uint64_t nanoseconds) {
    // A software driver compiles its shaders within a submission, which can outlast the patience that a GPU
    // gets.
    constexpr std::uint64_t kMinute = 60'000'000'000;
    const VkResult result = DEVICE_CALL(device, vkWaitForFences)(
        device, count, fences, waitsForAll,
        nanoseconds < kMinute ? nanoseconds : std::max(nanoseconds, 30 * kMinute));
    if (isLost(device))
        return VK_ERROR_DEVICE_LOST;
    return simulation().timesOut ? VK_TIMEOUT : result;
}

/// A driver may give an address for a command of a later version, which must not be called.
void callLaterCommand() {
    refuse("a command of Vulkan 1.3");
    std::abort();
}

bool isOfVulkan13(std::string_view name) {
    constexpr std::array kNames{"vkCmdBeginRendering",      "vkCmdEndRendering",
                                "vkCmdSetCullMode",         "vkCmdSetFrontFace",
                                "vkCmdSetDepthWriteEnable", "vkCmdSetDepthTestEnable",
                                "vkCmdSetDepthCompareOp",   "vkCmdSetPrimitiveTopology"};
    const bool isOf12 = name.ends_with("RenderPass2") || name.ends_with("Subpass2");
    return std::ranges::count(kNames, name) > 0 || name == "vkQueueSubmit2" ||
           (name.starts_with("vkCmd") && name.ends_with('2') && !isOf12);
}

PFN_vkVoidFunction ownFunction(std::string_view name);

PFN_vkVoidFunction getInstanceFunction(VkInstance instance, const char* name) {
    const PFN_vkVoidFunction own = ownFunction(name);
    return own || !instance ? own : instanceOf(instance).below(instance, name);
}

PFN_vkVoidFunction getDeviceFunction(VkDevice device, const char* name) {
    if (deviceOf(device).gpu.minorVersion < 3 && isOfVulkan13(name))
        return callLaterCommand;
    const PFN_vkVoidFunction own = ownFunction(name);
    return own ? own : deviceOf(device).below(device, name);
}

PFN_vkVoidFunction ownFunction(std::string_view name) {
    const auto untyped = [](auto* function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
    const std::map<std::string_view, PFN_vkVoidFunction> functions{
        {"vkGetInstanceProcAddr", untyped(getInstanceFunction)},
        {"vkGetDeviceProcAddr", untyped(getDeviceFunction)},
        {"vkCreateInstance", untyped(createInstance)},
        {"vkCreateDevice", untyped(createDevice)},
        {"vkGetPhysicalDeviceProperties", untyped(getProperties)},
        {"vkGetPhysicalDeviceProperties2", untyped(getProperties2)},
        {"vkGetPhysicalDeviceQueueFamilyProperties", untyped(getQueueFamilies)},
        {"vkEnumerateDeviceExtensionProperties", untyped(listExtensions)},
        {"vkGetPhysicalDeviceMemoryProperties2", untyped(getMemoryProperties2)},
        {"vkAllocateMemory", untyped(allocateMemory)},
        {"vkFreeMemory", untyped(freeMemory)},
        {"vkCreateShaderModule", untyped(createShader)},
        {"vkCreateComputePipelines", untyped(createComputePipelines)},
        {"vkCreateQueryPool", untyped(createQueryPool)},
        {"vkQueueSubmit", untyped(submit)},
        {"vkWaitForFences", untyped(waitForFences)}};
    const auto found = functions.find(name);
    return found == functions.end() ? nullptr : found->second;
}

SimulatedGpu gpuOfEnvironment() {
    const char* const kind = std::getenv("STIPPLE_SIMULATED_GPU");
    SimulatedGpu gpu =
        kind && std::string_view(kind) == "small" ? smallGpu() : SimulatedGpu{.maxThreads = 128};
    gpu.canBeLost = std::getenv("STIPPLE_SIMULATED_RESET") != nullptr;
    return gpu;
}

} // namespace

Simulation& simulation() {
    static Simulation state{.gpus = {gpuOfEnvironment()}};
    return state;
}

} // namespace stipple::test

extern "C" [[gnu::visibility("default")]] VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = stipple::test::getInstanceFunction;
    pVersionStruct->pfnGetDeviceProcAddr = stipple::test::getDeviceFunction;
    return VK_SUCCESS;
}
