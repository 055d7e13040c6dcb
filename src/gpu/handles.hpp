#pragma once

#include "core/fail.hpp"
#include "gpu/buffer.hpp"
#include "gpu/device.hpp"
#include "gpu/image.hpp"

// A host may link its own Vulkan-Hpp, whose types have another layout.
#define VULKAN_HPP_NAMESPACE stipple_vk
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#include <vulkan/vulkan_raii.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

namespace stipple {
namespace vk = stipple_vk;
}

namespace stipple::gpu {

/// A handle that is destroyed with this, unless it is the host's.
template <typename Handle>
struct Held : Handle {
    using Handle::operator=;

    Held(Handle handle, bool isOfHost) : Handle(std::move(handle)), isHosts(isOfHost) {}
    ~Held() {
        if (isHosts)
            this->release();
    }

    bool isHosts;
};

/// The Vulkan loader and an instance of it. Never moved: the messenger points at `onMessage`.
struct Instance {
    explicit Instance(std::function<void(const std::string&)> onValidationMessage);
    explicit Instance(VkInstance hosts);

    /// The device that DeviceOptions::name asks for.
    vk::raii::PhysicalDevice choose(const std::string& name) const;

    std::function<void(const std::string&)> onMessage;
    vk::raii::Context loader;
    Held<vk::raii::Instance> instance;
    vk::raii::DebugUtilsMessengerEXT messenger{nullptr};
};

/// A queue family that runs compute shaders and writes timestamps. One without graphics is preferred:
/// NVIDIA's driver gives it twice the shared memory, and so twice the workgroups at a time.
std::optional<std::uint32_t> findComputeFamily(const vk::raii::PhysicalDevice& device);

/// What keeps a device from drawing splats, if anything does.
std::optional<std::string_view> shortcomingOf(const vk::raii::PhysicalDevice& device);

struct Kernel {
    vk::raii::Pipeline pipeline;
};

struct Layout {
    Layout(const vk::raii::Device& device, Inputs inputs);

    vk::raii::DescriptorSetLayout set;
    vk::raii::PipelineLayout pipeline;
};

struct Device::Handles {
    explicit Handles(const DeviceOptions& options);
    explicit Handles(const HostDevice& host);

    std::uint32_t familyOf(Queue queue) const { return families[static_cast<std::size_t>(queue)]; }

    Instance instance;
    vk::raii::PhysicalDevice physical;

    /// By Queue. Without graphics both are the compute queue.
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

    /// Guards what is made on first use.
    std::mutex cacheMutex;
    std::map<std::pair<const std::uint32_t*, std::vector<std::uint32_t>>, Kernel> kernels;
    std::map<std::tuple<const std::uint32_t*, int, bool>, Kernel> rasterKernels;
    std::map<Sampling, vk::raii::Sampler> samplers;
};

vk::Format formatOf(Image::Use use);
vk::Sampler samplerFor(Device::Handles& vulkan, const Sampling& sampling);

/// `next` extends the allocation's description.
vk::raii::DeviceMemory allocate(const Device::Handles& vulkan, const vk::MemoryRequirements& needs,
                                Memory memory, const void* next = nullptr);

struct Buffer::Handles {
    vk::raii::DeviceMemory memory{nullptr};
    vk::raii::Buffer buffer{nullptr};
};

struct Image::Handles {
    vk::raii::DeviceMemory memory{nullptr};
    vk::raii::Image image{nullptr};
    vk::raii::ImageView view{nullptr};
    vk::ImageSubresourceRange whole;
};

/// Runs Vulkan calls and turns their exceptions into ours. `doing` completes "while ...".
template <typename Calls>
decltype(auto) guarded(std::string_view doing, Calls&& calls) {
    try {
        return std::forward<Calls>(calls)();
    } catch (const vk::OutOfDeviceMemoryError&) {
        fail(ErrorKind::limit, "the GPU ran out of memory while {}", doing);
    } catch (const vk::SystemError& error) {
        fail(ErrorKind::device, "Vulkan failed while {}: {}", doing, error.what());
    }
}

} // namespace stipple::gpu
