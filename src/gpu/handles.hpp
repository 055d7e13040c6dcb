#pragma once

#include "core/fail.hpp"
#include "gpu/buffer.hpp"
#include "gpu/device.hpp"

#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#include <vulkan/vulkan_raii.hpp>

#include <map>
#include <mutex>
#include <optional>
#include <utility>

namespace stipple::gpu {

/// The Vulkan loader and an instance of it. Never moved: the messenger points at `onMessage`.
struct Instance {
    explicit Instance(std::function<void(const std::string&)> onValidationMessage);

    /// The device that DeviceOptions::name asks for.
    vk::raii::PhysicalDevice choose(const std::string& name) const;

    std::function<void(const std::string&)> onMessage;
    std::optional<vk::raii::Context> loader;
    vk::raii::Instance instance{nullptr};
    vk::raii::DebugUtilsMessengerEXT messenger{nullptr};
};

/// A queue family that runs compute shaders and writes timestamps. One without graphics is preferred:
/// NVIDIA's driver gives it twice the shared memory, and so twice the workgroups at a time.
std::optional<std::uint32_t> findComputeFamily(const vk::raii::PhysicalDevice& device);

struct Kernel {
    vk::raii::Pipeline pipeline;
};

struct Device::Handles {
    explicit Handles(const DeviceOptions& options);

    Instance instance;
    vk::raii::PhysicalDevice physical;
    std::uint32_t queueFamily;
    vk::raii::Device device;
    vk::raii::Queue queue;
    std::mutex queueMutex;
    vk::raii::DescriptorSetLayout uniformLayout;
    vk::raii::PipelineLayout pipelineLayout;
    std::map<std::pair<const std::uint32_t*, std::vector<std::uint32_t>>, Kernel> kernels;
    std::mutex kernelMutex;
};

struct Buffer::Handles {
    vk::raii::DeviceMemory memory{nullptr};
    vk::raii::Buffer buffer{nullptr};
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
