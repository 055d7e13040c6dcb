#pragma once

#include "core/fail.hpp"
#include "gpu/buffer.hpp"
#include "gpu/device.hpp"
#include "gpu/image.hpp"

// An application may link its own Vulkan-Hpp, whose types have another layout.
#define VULKAN_HPP_NAMESPACE stipple_vk
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR

// Some releases of the headers name their namespace `vk` in places, whatever it is called.
namespace stipple_vk {
namespace vk = stipple_vk;
}

#include <vulkan/vulkan_raii.hpp>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

namespace stipple {
namespace vk = stipple_vk;
}

namespace stipple::gpu {

/// Held destroys its handle, unless it is the application's.
template <typename Handle>
struct Held : Handle {
    using Handle::operator=;

    Held(Handle handle, bool isOfHost) : Handle(std::move(handle)), isEmbedded(isOfHost) {}
    ~Held() {
        if (isEmbedded)
            this->release();
    }

    bool isEmbedded;
};

/// Instance holds the Vulkan loader and a VkInstance. It is never moved, since the messenger points at
/// `onMessage`.
struct Instance {
    explicit Instance(std::function<void(const std::string&)> onValidationMessage);
    explicit Instance(VkInstance hosts);

    std::function<void(const std::string&)> onMessage;
    vk::raii::Context loader;
    Held<vk::raii::Instance> instance;
    vk::raii::DebugUtilsMessengerEXT messenger{nullptr};
};

/// Returns a queue family that runs compute shaders. One with timestamps is preferred, and then one without
/// graphics: NVIDIA's driver gives that twice the shared memory, and so twice the workgroups at a time.
std::optional<std::uint32_t> findComputeFamily(const vk::raii::PhysicalDevice& device);

/// Returns the version of Vulkan at which Stipple opens a device itself.
std::uint32_t apiVersionFor(const vk::raii::PhysicalDevice& device);

/// Returns what keeps a device from drawing splats with that version of Vulkan, if anything does.
std::optional<std::string> shortcomingOf(const vk::raii::PhysicalDevice& device, std::uint32_t apiVersion);

bool hasExtension(const vk::raii::PhysicalDevice& device, std::string_view name);

/// Opens the device that the options ask for.
std::unique_ptr<Device::Handles> openDevice(const DeviceOptions& options);

struct Kernel {
    vk::raii::Pipeline pipeline{nullptr};
};

struct Layout {
    Layout(const vk::raii::Device& device, Inputs inputs);

    vk::DescriptorType type;
    vk::raii::DescriptorSetLayout set;
    vk::raii::PipelineLayout pipeline;
};

struct Device::Handles {
    Handles(std::shared_ptr<const Instance> owner, vk::raii::PhysicalDevice chosen);
    explicit Handles(const HostDevice& host);

    std::uint32_t familyOf(Queue queue) const { return families[static_cast<std::size_t>(queue)]; }

    /// Makes something that commands use. A device that has timed out may still be using it, so it is then
    /// never destroyed.
    template <typename Object, typename... Args>
    std::shared_ptr<Object> make(const Args&... args) const {
        return {new Object(args...), [this](const Object* object) {
                    if (!hasTimedOut)
                        delete object;
                }};
    }

    std::shared_ptr<const Instance> instance;
    vk::raii::PhysicalDevice physical;

    /// With Vulkan 1.2, kVulkan12Extensions stand in for 1.3.
    std::uint32_t apiVersion;

    vk::PhysicalDeviceLimits limits = physical.getProperties().limits;
    vk::PhysicalDeviceSubgroupSizeControlProperties subgroupSizes =
        physical
            .getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceSubgroupSizeControlProperties>()
            .get<vk::PhysicalDeviceSubgroupSizeControlProperties>();
    bool hasMemoryBudget = hasExtension(physical, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    std::atomic<bool> hasTimedOut = false;
    std::atomic<bool> isLost = false;
    mutable std::atomic<std::uint32_t> allocationCount = 0;

    /// The families are indexed by Queue. Without graphics both are the compute queue.
    std::array<std::uint32_t, 2> families;
    Held<vk::raii::Device> device;
    std::array<vk::raii::Queue, 2> queues;
    std::mutex ownQueueMutex;

    struct {
        std::function<void()> lock;
        std::function<void()> unlock;
    } queueMutex{[this] { ownQueueMutex.lock(); }, [this] { ownQueueMutex.unlock(); }};

    Layout uniformLayout{device, Inputs::uniformBlock};
    Layout imageLayout{device, Inputs::constantsAndImage};
    Layout storageLayout{device, Inputs::constantsAndStorageImage};

    /// The file's path and the cache are empty unless pipelines are kept between runs.
    std::filesystem::path cacheFile;
    vk::raii::PipelineCache pipelineCache{nullptr};

    /// The mutex guards what is made on first use.
    std::mutex cacheMutex;
    std::map<std::tuple<const std::uint32_t*, std::vector<std::uint32_t>>, Kernel> kernels;
    std::map<std::tuple<const std::uint32_t*, int, bool>, Kernel> rasterKernels;
    std::map<Sampling, vk::raii::Sampler> samplers;
};

/// Has the device start from the pipelines in the user's cache folder, and add its own there.
void keepPipelines(Device::Handles& vulkan);

vk::Format formatOf(Image::Use use);
vk::Sampler samplerFor(Device::Handles& vulkan, const Sampling& sampling);

/// Each allocation of device memory counts against the device's limit on the number of allocations.
class Allocation {
public:
    /// `next` extends the allocation's description.
    Allocation(const Device::Handles& vulkan, const vk::MemoryRequirements& needs, Memory memory,
               const void* next = nullptr);
    ~Allocation() { --vulkan_.allocationCount; }
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;

    const vk::raii::DeviceMemory& memory() const { return memory_; }

    /// Lets the host see what the device wrote, if the memory is not coherent.
    void invalidate() const;

private:
    const Device::Handles& vulkan_;
    vk::raii::DeviceMemory memory_{nullptr};
};

struct Buffer::Handles {
    std::optional<Allocation> allocation;
    vk::raii::Buffer buffer{nullptr};
};

struct Image::Handles {
    std::optional<Allocation> allocation;
    vk::raii::Image image{nullptr};
    vk::raii::ImageView view{nullptr};
    vk::ImageSubresourceRange whole;
};

[[noreturn]] void failAsLost();

/// Runs Vulkan calls and turns their exceptions into ours. `doing` completes "while ...", and `bytes` is
/// what they allocate.
template <typename Calls>
decltype(auto) guarded(std::string_view doing, Calls&& calls, std::uint64_t bytes = 0) {
    try {
        return std::forward<Calls>(calls)();
    } catch (const vk::OutOfDeviceMemoryError&) {
        throw OutOfMemory(fmt::format("the GPU ran out of memory while {}", doing), bytes);
    } catch (const vk::DeviceLostError&) {
        failAsLost();
    } catch (const vk::SystemError& error) {
        fail(ErrorKind::device, "Vulkan failed while {}: {}", doing, error.what());
    }
}

} // namespace stipple::gpu
