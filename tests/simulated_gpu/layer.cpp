#include "simulated_gpu/layer.hpp"

#include <dlfcn.h>
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <mutex>
#include <string_view>

namespace stipple::test {
namespace {

/// The layers and the driver below this one.
struct {
    VkInstance instance = VK_NULL_HANDLE;
    PFN_vkGetInstanceProcAddr ofInstance = nullptr;
    PFN_vkGetDeviceProcAddr ofDevice = nullptr;
    std::map<std::string_view, PFN_vkVoidFunction> functions;
} below;

#define INSTANCE_CALL(name) reinterpret_cast<PFN_##name>(below.functions.at(#name))
#define DEVICE_CALL(name) reinterpret_cast<PFN_##name>(below.ofDevice(device, #name))

std::mutex memoryMutex;
std::map<VkDeviceMemory, std::uint64_t> allocations;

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
    std::vector<VkPhysicalDevice> all(simulation().gpus.size());
    auto count = static_cast<std::uint32_t>(all.size());
    INSTANCE_CALL(vkEnumeratePhysicalDevices)(below.instance, &count, all.data());
    const auto found = std::ranges::find(all, physical);
    return found == all.end() ? nullptr : &simulation().gpus[found - all.begin()];
}

VkResult createInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
    below = {.ofInstance = takeLink<VkLayerInstanceCreateInfo>(info->pNext,
                                                               VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                               .pfnNextGetInstanceProcAddr};
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(below.ofInstance(nullptr, "vkCreateInstance"));
    const VkResult result = create(info, allocator, instance);
    if (result != VK_SUCCESS)
        return result;
    below.instance = *instance;
    // Asked later, the loader would answer with the top of the chain.
    for (const char* name : {"vkCreateDevice", "vkEnumeratePhysicalDevices", "vkGetPhysicalDeviceProperties",
                             "vkGetPhysicalDeviceProperties2", "vkGetPhysicalDeviceMemoryProperties"})
        below.functions[name] = below.ofInstance(*instance, name);
    return result;
}

VkResult createDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
    if (const SimulatedGpu* gpu = simulatedAs(physical); gpu && !gpu->opens)
        return VK_ERROR_INITIALIZATION_FAILED;
    below.ofDevice =
        takeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
            .pfnNextGetDeviceProcAddr;
    return INSTANCE_CALL(vkCreateDevice)(physical, info, allocator, device);
}

void getProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
    INSTANCE_CALL(vkGetPhysicalDeviceProperties)(physical, properties);
    if (const SimulatedGpu* gpu = simulatedAs(physical)) {
        std::snprintf(properties->deviceName, sizeof properties->deviceName, "Simulated %td",
                      gpu - simulation().gpus.data());
        properties->deviceType =
            gpu->isDiscrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
        properties->limits.maxComputeSharedMemorySize = gpu->sharedBytes;
        properties->limits.maxMemoryAllocationCount = gpu->maxAllocations;
    }
}

void getProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
    INSTANCE_CALL(vkGetPhysicalDeviceProperties2)(physical, properties);
    getProperties(physical, &properties->properties);
    auto* const newer = findIn<VkPhysicalDeviceVulkan13Properties>(
        properties->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
    if (const SimulatedGpu* gpu = simulatedAs(physical); gpu && newer)
        newer->maxBufferSize = gpu->maxBufferBytes;
}

VkResult listExtensions(VkPhysicalDevice /*physical*/, const char* /*layer*/, std::uint32_t* count,
                        VkExtensionProperties* extensions) {
    *count = simulation().tellsBudget ? 1 : 0;
    if (extensions && *count > 0)
        *extensions = {VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1};
    return VK_SUCCESS;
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
    const std::scoped_lock lock(memoryMutex);
    if (simulation().allocated + info->allocationSize > simulation().capacity) {
        ++simulation().refusals;
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    const VkResult result = DEVICE_CALL(vkAllocateMemory)(device, info, allocator, memory);
    if (result == VK_SUCCESS)
        simulation().allocated += allocations[*memory] = info->allocationSize;
    return result;
}

void freeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
    const std::scoped_lock lock(memoryMutex);
    simulation().allocated -= allocations[memory];
    allocations.erase(memory);
    DEVICE_CALL(vkFreeMemory)(device, memory, allocator);
}

VkResult waitForFences(VkDevice device, std::uint32_t count, const VkFence* fences, VkBool32 waitsForAll,
                       std::uint64_t nanoseconds) {
    const VkResult result = DEVICE_CALL(vkWaitForFences)(device, count, fences, waitsForAll, nanoseconds);
    return simulation().timesOut ? VK_TIMEOUT : result;
}

PFN_vkVoidFunction ownFunction(std::string_view name);

PFN_vkVoidFunction getInstanceFunction(VkInstance instance, const char* name) {
    const PFN_vkVoidFunction own = ownFunction(name);
    return own ? own : below.ofInstance(instance, name);
}

PFN_vkVoidFunction getDeviceFunction(VkDevice device, const char* name) {
    const PFN_vkVoidFunction own = ownFunction(name);
    return own ? own : below.ofDevice(device, name);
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
        {"vkEnumerateDeviceExtensionProperties", untyped(listExtensions)},
        {"vkGetPhysicalDeviceMemoryProperties2", untyped(getMemoryProperties2)},
        {"vkAllocateMemory", untyped(allocateMemory)},
        {"vkFreeMemory", untyped(freeMemory)},
        {"vkWaitForFences", untyped(waitForFences)}};
    const auto found = functions.find(name);
    return found == functions.end() ? nullptr : found->second;
}

} // namespace

Simulation& simulation() {
    static Simulation state;
    return state;
}

std::string simulationManifest() {
    Dl_info library{};
    dladdr(&below, &library);
    return std::string(R"({"file_format_version": "1.1.2", "layer": {"name": ")") + kSimulationLayer +
           R"(", "type": "GLOBAL", "api_version": "1.3.0", "implementation_version": "1",
              "description": "For tests", "library_path": ")" +
           std::filesystem::absolute(library.dli_fname).string() + "\"}}";
}

} // namespace stipple::test

extern "C" [[gnu::visibility("default")]] VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* pVersionStruct) {
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = stipple::test::getInstanceFunction;
    pVersionStruct->pfnGetDeviceProcAddr = stipple::test::getDeviceFunction;
    return VK_SUCCESS;
}
