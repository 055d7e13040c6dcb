#pragma once

#include "viewer/headset/graphics.hpp"
#include "viewer/size.hpp"

#include <stipple/embedded_view.hpp>

#include <functional>

namespace stipple::viewer {

/// A swapchain holds the runtime's images of colour or of depth, each with a layer for either eye. They are
/// destroyed with the session.
class Swapchain {
public:
    enum class Of { color, depth };

    /// Returns nothing if the runtime has no format that will do.
    static std::optional<Swapchain> create(const Runtime& runtime, Graphics& graphics, XrSession session,
                                           Of kind, Size size);

    /// Waits until the next image can be written.
    void acquire();
    void release();

    // The next three functions act on the image that was acquired.

    /// Records a copy of the view's last frame into the image.
    void recordFill(const vk::raii::CommandBuffer& commands, EmbeddedView& view) const;

    XrSwapchainSubImage part(int eye) const;

    /// Records a copy of both pictures of colour. The result gives them, side by side, once that has run.
    std::function<Image()> recordDownload(const vk::raii::CommandBuffer& commands) const;

private:
    Swapchain(const Runtime& runtime, Graphics& graphics, Of kind, Size size)
        : runtime_(&runtime), graphics_(&graphics), kind_(kind), size_(size) {}

    void changeLayout(const vk::raii::CommandBuffer& commands, vk::ImageLayout from,
                      vk::ImageLayout to) const;

    const Runtime* runtime_;
    Graphics* graphics_;
    Of kind_;
    Size size_;
    XrSwapchain handle_ = XR_NULL_HANDLE;
    std::vector<XrSwapchainImageVulkanKHR> images_;
    std::uint32_t acquired_ = 0;
};

} // namespace stipple::viewer
