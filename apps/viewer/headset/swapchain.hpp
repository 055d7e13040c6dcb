#pragma once

#include "viewer/headset/graphics.hpp"
#include "viewer/size.hpp"

#include <stipple/image.hpp>

#include <functional>

namespace stipple::viewer {

/// The runtime's images of colour or of depth, each with a layer for either eye. They go with the session.
class Swapchain {
public:
    enum class Of { color, depth };

    /// Returns nothing if the runtime has no format that will do.
    static std::optional<Swapchain> create(const Runtime& runtime, Graphics& graphics, XrSession session,
                                           Of kind, Size size);

    /// Waits until the next image can be drawn into.
    void acquire();
    void release();

    /// Colour is seen as UNORM, so that splats are blended as they were trained, and the runtime reads it as
    /// sRGB.
    vk::Format format() const { return format_; }

    /// These three are of the image that was acquired.
    vk::ImageView view(int eye) const { return *views_[2 * acquired_ + eye]; }
    XrSwapchainSubImage part(int eye) const;

    /// Records a copy of both pictures of colour. The result gives them, side by side, once that has run.
    std::function<Image()> recordDownload(const vk::raii::CommandBuffer& commands) const;

private:
    Swapchain(const Runtime& runtime, Graphics& graphics, Size size)
        : runtime_(&runtime), graphics_(&graphics), size_(size) {}

    const Runtime* runtime_;
    Graphics* graphics_;
    Size size_;
    vk::Format format_{};
    XrSwapchain handle_ = XR_NULL_HANDLE;
    std::vector<XrSwapchainImageVulkanKHR> images_;
    std::vector<vk::raii::ImageView> views_;
    std::uint32_t acquired_ = 0;
};

} // namespace stipple::viewer
