#pragma once

#include "viewer/model/picture.hpp"
#include "viewer/platform/vulkan.hpp"

#include <functional>
#include <optional>
#include <string>

namespace stipple::viewer {

class Window;

inline constexpr std::size_t kFramesInFlight = 2;
inline constexpr vk::ImageSubresourceRange kWholeImage{vk::ImageAspectFlagBits::eColor, 0, 1, 0, 1};

/// This says how an image is used on one side of a barrier.
struct ImageUse {
    vk::PipelineStageFlags2 stage;
    vk::AccessFlags2 access;
    vk::ImageLayout layout = vk::ImageLayout::eUndefined;
};

void changeUse(const vk::raii::CommandBuffer& commands, vk::Image image, const ImageUse& from,
               const ImageUse& to);

/// Holds a Vulkan device that does nothing but present, and the window's swapchain. It is on the GPU that
/// draws the splats wherever that can show the window, and shares their pictures' memory. It is a device of
/// its own so that the interface never queues behind a slow frame of theirs.
class Screen {
public:
    struct Frame {
        const vk::raii::CommandBuffer& commands;

        /// The slot is below kFramesInFlight. The last frame with this slot has ended.
        std::size_t slot;

        /// The target is ready to be a colour attachment.
        vk::ImageView target;
        vk::Extent2D extent;
    };

    /// `deviceName` is as in DeviceOptions.
    Screen(const Window& window, const std::string& deviceName);

    const vk::raii::Device& device() const { return device_; }
    std::uint32_t graphicsFamily() const { return graphicsFamily_; }

    /// Returns its GPU, if it can import memory.
    std::optional<GpuId> importingGpu() const;

    vk::Format format() const { return format_.format; }

    vk::raii::DeviceMemory allocate(const vk::MemoryRequirements& needs, vk::MemoryPropertyFlags flags) const;

    /// Returns false if the window may not be showing what was recorded, and should be given it again.
    bool present(Size size, const std::function<void(const Frame&)>& record);

    /// Waits for all frames. Call it before destroying the screen, or anything else that a frame uses.
    void finish() const noexcept;

private:
    struct Slot {
        vk::raii::CommandBuffer commands;
        vk::raii::Semaphore acquired;
        vk::raii::Fence ended;
    };

    struct Target {
        vk::Image image;
        vk::raii::ImageView view;

        /// There is one for each image, since only acquiring it again shows that its presentation has stopped
        /// waiting.
        vk::raii::Semaphore drawn;
    };

    void chooseDevice(const std::string& name);
    void createDevice();
    void createSwapchain(Size size);
    void submit(const Slot& slot, const Target& target, const std::function<void(const Frame&)>& record);

    vk::raii::Context loader_ = openVulkan();
    vk::raii::Instance instance_{nullptr};
    vk::raii::SurfaceKHR surface_{nullptr};
    vk::raii::PhysicalDevice physical_{nullptr};
    std::uint32_t graphicsFamily_ = 0;
    std::uint32_t presentFamily_ = 0;
    vk::SurfaceFormatKHR format_;
    vk::raii::Device device_{nullptr};
    vk::raii::CommandPool pool_{nullptr};
    std::vector<Slot> slots_;
    std::size_t turn_ = 0;

    vk::raii::SwapchainKHR swapchain_{nullptr};
    std::vector<Target> targets_;
    vk::Extent2D extent_;

    /// The swapchain was made for a window of this size. It is empty once the swapchain is out of date.
    Size madeFor_;
};

} // namespace stipple::viewer
