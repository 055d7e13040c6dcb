#include "layer.hpp"

#include "system.hpp"

#include <vulkan/vk_layer.h>

// stipple.h must follow Vulkan's header, or it leaves out its functions for Vulkan.
#include <stipple.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>

#define STIPPLE_DEVICE_FUNCTIONS(EACH)                                                                       \
    EACH(CmdDispatch)                                                                                        \
    EACH(CmdPipelineBarrier)                                                                                 \
    EACH(CmdPushConstants)                                                                                   \
    EACH(DestroyDevice)                                                                                      \
    EACH(DeviceWaitIdle)                                                                                     \
    EACH(QueuePresentKHR)                                                                                    \
    EACH(QueueSubmit)                                                                                        \
    EACH(QueueWaitIdle)

namespace stipple::godot {
namespace {

struct Instance {
    VkInstance handle = VK_NULL_HANDLE;
    std::uint32_t version = 0;
    PFN_vkGetInstanceProcAddr below = nullptr;
    PFN_vkGetPhysicalDeviceProperties getProperties = nullptr;
};

struct Device {
    /// The key is null while this slot is free.
    std::atomic<const void*> key = nullptr;

    std::uint32_t version = 0;
    std::mutex queues;
    PFN_vkGetDeviceProcAddr below = nullptr;
#define STIPPLE_DECLARE(name) PFN_vk##name vk##name = nullptr;
    STIPPLE_DEVICE_FUNCTIONS(STIPPLE_DECLARE)
#undef STIPPLE_DECLARE
};

std::mutex creationMutex;
std::map<const void*, Instance> instances;

/// Godot pushes constants for every draw, so a device is found without a lock. It makes more than one only
/// for work such as baking light.
std::array<Device, 32> devices;

thread_local std::uint64_t markedView = 0;

/// The loader starts every handle with a pointer that an object shares with its children.
const void* keyOf(const void* handle) {
    return *static_cast<const void* const*>(handle);
}

Device* deviceWith(const void* key) {
    const auto found = std::ranges::find_if(devices, [&](const Device& device) { return device.key == key; });
    return found == devices.end() ? nullptr : &*found;
}

Device& deviceOf(const void* handle) {
    return *deviceWith(keyOf(handle));
}

Instance instanceOf(const void* handle) {
    const std::scoped_lock lock(creationMutex);
    return instances[keyOf(handle)];
}

/// Returns the loader's list of the layers from this one down, which each must shorten.
template <typename Info>
auto& layersIn(const void* chain, VkStructureType type) {
    const auto* info = static_cast<const Info*>(chain);
    while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
        info = static_cast<const Info*>(info->pNext);
    return const_cast<Info*>(info)->u.pLayerInfo;
}

VKAPI_ATTR VkResult VKAPI_CALL createInstance(const VkInstanceCreateInfo* info,
                                              const VkAllocationCallbacks* allocator, VkInstance* handle) {
    auto& layers =
        layersIn<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    const PFN_vkGetInstanceProcAddr below = std::exchange(layers, layers->pNext)->pfnNextGetInstanceProcAddr;
    const VkResult result =
        reinterpret_cast<PFN_vkCreateInstance>(below(nullptr, "vkCreateInstance"))(info, allocator, handle);
    if (result != VK_SUCCESS)
        return result;
    const auto getProperties =
        reinterpret_cast<PFN_vkGetPhysicalDeviceProperties>(below(*handle, "vkGetPhysicalDeviceProperties"));
    const std::scoped_lock lock(creationMutex);
    instances[keyOf(*handle)] = {*handle, info->pApplicationInfo ? info->pApplicationInfo->apiVersion : 0,
                                 below, getProperties};
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL createDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                                            const VkAllocationCallbacks* allocator, VkDevice* handle) {
    const Instance instance = instanceOf(physical);
    VkPhysicalDeviceProperties properties{};
    instance.getProperties(physical, &properties);
    auto& layers =
        layersIn<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    const VkLayerDeviceLink ours = *layers;
    const auto create = reinterpret_cast<PFN_vkCreateDevice>(
        ours.pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice"));

    const std::scoped_lock lock(creationMutex);
    Device* const device = deviceWith(nullptr);
    if (!device)
        return VK_ERROR_TOO_MANY_OBJECTS;
    device->version = std::min(instance.version, properties.apiVersion);
    layers = ours.pNext;
    if (stipple_vulkan_create_device(create, device->version, physical, info, allocator, handle) !=
        VK_SUCCESS) {
        // Godot must start even on a GPU that cannot draw splats.
        device->version = 0;
        layers = ours.pNext;
        if (const VkResult result = create(physical, info, allocator, handle); result != VK_SUCCESS)
            return result;
    }
    device->below = ours.pfnNextGetDeviceProcAddr;
#define STIPPLE_FIND(name)                                                                                   \
    device->vk##name = reinterpret_cast<PFN_vk##name>(device->below(*handle, "vk" #name));
    STIPPLE_DEVICE_FUNCTIONS(STIPPLE_FIND)
#undef STIPPLE_FIND
    device->key = keyOf(*handle);
    return VK_SUCCESS;
}

VKAPI_ATTR void VKAPI_CALL destroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator) {
    onDeviceEnding(handle);
    const std::scoped_lock lock(creationMutex);
    Device& device = deviceOf(handle);
    device.vkDestroyDevice(handle, allocator);
    device.key = nullptr;
}

/// Stipple's own submissions come through here too, so one lock keeps them and Godot's apart.
template <auto Function, typename Handle, typename... Rest>
VKAPI_ATTR VkResult VKAPI_CALL locked(Handle handle, Rest... rest) {
    Device& device = deviceOf(handle);
    const std::scoped_lock lock(device.queues);
    return (device.*Function)(handle, rest...);
}

VKAPI_ATTR void VKAPI_CALL pushConstants(VkCommandBuffer commands, VkPipelineLayout layout,
                                         VkShaderStageFlags stages, std::uint32_t offset, std::uint32_t size,
                                         const void* values) {
    if (Mark mark; size == sizeof mark) {
        std::memcpy(&mark, values, sizeof mark);
        markedView = mark.magic == Mark::kMagic ? mark.view : 0;
    }
    deviceOf(commands).vkCmdPushConstants(commands, layout, stages, offset, size, values);
}

VKAPI_ATTR void VKAPI_CALL dispatch(VkCommandBuffer commands, std::uint32_t x, std::uint32_t y,
                                    std::uint32_t z) {
    if (const std::uint64_t view = std::exchange(markedView, 0); view != 0)
        onMark(commands, view);
    else
        deviceOf(commands).vkCmdDispatch(commands, x, y, z);
}

/// Naming the type has the compiler check the function against it.
template <typename Function>
PFN_vkVoidFunction untyped(Function function) {
    return reinterpret_cast<PFN_vkVoidFunction>(function);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL findOfDevice(VkDevice handle, const char* name);

/// Returns this layer's function of that name in place of `below`, if both exist.
PFN_vkVoidFunction hookFor(std::string_view name, PFN_vkVoidFunction below) {
    static const std::map<std::string_view, PFN_vkVoidFunction> hooks{
        {"vkCmdDispatch", untyped<PFN_vkCmdDispatch>(dispatch)},
        {"vkCmdPushConstants", untyped<PFN_vkCmdPushConstants>(pushConstants)},
        {"vkDestroyDevice", untyped<PFN_vkDestroyDevice>(destroyDevice)},
        {"vkDeviceWaitIdle", untyped<PFN_vkDeviceWaitIdle>(locked<&Device::vkDeviceWaitIdle>)},
        {"vkGetDeviceProcAddr", untyped<PFN_vkGetDeviceProcAddr>(findOfDevice)},
        {"vkQueuePresentKHR", untyped<PFN_vkQueuePresentKHR>(locked<&Device::vkQueuePresentKHR>)},
        {"vkQueueSubmit", untyped<PFN_vkQueueSubmit>(locked<&Device::vkQueueSubmit>)},
        {"vkQueueWaitIdle", untyped<PFN_vkQueueWaitIdle>(locked<&Device::vkQueueWaitIdle>)}};
    const auto hook = hooks.find(name);
    return below && hook != hooks.end() ? hook->second : below;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL findOfDevice(VkDevice handle, const char* name) {
    return hookFor(name, deviceOf(handle).below(handle, name));
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL findOfInstance(VkInstance handle, const char* name) {
    if (name == std::string_view("vkGetInstanceProcAddr"))
        return untyped<PFN_vkGetInstanceProcAddr>(findOfInstance);
    if (name == std::string_view("vkCreateInstance"))
        return untyped<PFN_vkCreateInstance>(createInstance);
    if (name == std::string_view("vkCreateDevice"))
        return untyped<PFN_vkCreateDevice>(createDevice);
    return handle ? hookFor(name, instanceOf(handle).below(handle, name)) : nullptr;
}

} // namespace

std::uint32_t versionOf(VkDevice device) {
    const Device* const known = deviceWith(keyOf(device));
    return known ? known->version : 0;
}

void waitUntilIdle(VkDevice device) {
    locked<&Device::vkDeviceWaitIdle>(device);
}

void recordBarrier(VkCommandBuffer commands) {
    const VkMemoryBarrier all{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                              .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                              .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    deviceOf(commands).vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, nullptr, 0,
                                            nullptr);
}

} // namespace stipple::godot

STIPPLE_GODOT_EXPORT VkResult VKAPI_CALL stippleNegotiateLayer(VkNegotiateLayerInterface* layer) {
    layer->loaderLayerInterfaceVersion = 2;
    layer->pfnGetInstanceProcAddr = stipple::godot::findOfInstance;
    layer->pfnGetDeviceProcAddr = stipple::godot::findOfDevice;
    return VK_SUCCESS;
}
