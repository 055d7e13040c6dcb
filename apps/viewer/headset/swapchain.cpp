#include "viewer/headset/swapchain.hpp"

#include <algorithm>

namespace stipple::viewer {
namespace {

struct Download {
    vk::raii::DeviceMemory memory{nullptr};
    vk::raii::Buffer buffer{nullptr};
};

std::shared_ptr<Download> makeDownload(const Graphics& graphics, std::uint64_t bytes) {
    auto made = std::make_shared<Download>();
    made->buffer =
        graphics.device.createBuffer({.size = bytes, .usage = vk::BufferUsageFlagBits::eTransferDst});
    const vk::MemoryRequirements needs = made->buffer.getMemoryRequirements();
    const auto types = graphics.physical.getMemoryProperties().memoryTypes;
    constexpr auto kReadable =
        vk::MemoryPropertyFlagBits::eHostVisible | vk::MemoryPropertyFlagBits::eHostCoherent;
    // Vulkan promises every buffer such a type.
    std::uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (types[type].propertyFlags & kReadable) != kReadable)
        ++type;
    made->memory = graphics.device.allocateMemory({.allocationSize = needs.size, .memoryTypeIndex = type});
    made->buffer.bindMemory(*made->memory, 0);
    return made;
}

} // namespace

std::optional<Swapchain> Swapchain::create(const Runtime& runtime, Graphics& graphics, XrSession session,
                                           Of kind, Size size) {
    const std::vector offered = listOf(
        std::int64_t{}, [&](auto... rest) { return runtime.xrEnumerateSwapchainFormats(session, rest...); });
    const bool isDepth = kind == Of::depth;
    const std::int64_t format = isDepth ? VK_FORMAT_D32_SFLOAT : VK_FORMAT_R8G8B8A8_SRGB;
    if (std::ranges::find(offered, format) == offered.end())
        return std::nullopt;

    const XrSwapchainCreateInfo info{.type = XR_TYPE_SWAPCHAIN_CREATE_INFO,
                                     .usageFlags = XR_SWAPCHAIN_USAGE_TRANSFER_DST_BIT |
                                                   (isDepth ? XR_SWAPCHAIN_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                                            : XR_SWAPCHAIN_USAGE_COLOR_ATTACHMENT_BIT |
                                                                  XR_SWAPCHAIN_USAGE_TRANSFER_SRC_BIT),
                                     .format = format,
                                     .sampleCount = 1,
                                     .width = static_cast<std::uint32_t>(size.width),
                                     .height = static_cast<std::uint32_t>(size.height),
                                     .faceCount = 1,
                                     .arraySize = 2,
                                     .mipCount = 1};
    Swapchain made(runtime, graphics, kind, size);
    const std::scoped_lock lock(graphics.queueMutex);
    check(runtime.xrCreateSwapchain(session, &info, &made.handle_), "making its images");
    made.images_ =
        listOf(XrSwapchainImageVulkanKHR{XR_TYPE_SWAPCHAIN_IMAGE_VULKAN_KHR},
               [&](std::uint32_t room, std::uint32_t* count, XrSwapchainImageVulkanKHR* images) {
                   return runtime.xrEnumerateSwapchainImages(
                       made.handle_, room, count, reinterpret_cast<XrSwapchainImageBaseHeader*>(images));
               });
    return made;
}

void Swapchain::acquire() {
    const XrSwapchainImageAcquireInfo next{XR_TYPE_SWAPCHAIN_IMAGE_ACQUIRE_INFO};
    const XrSwapchainImageWaitInfo patience{XR_TYPE_SWAPCHAIN_IMAGE_WAIT_INFO, nullptr, XR_INFINITE_DURATION};
    const std::scoped_lock lock(graphics_->queueMutex);
    check(runtime_->xrAcquireSwapchainImage(handle_, &next, &acquired_), "giving out an image");
    check(runtime_->xrWaitSwapchainImage(handle_, &patience), "giving out an image");
}

void Swapchain::release() {
    const XrSwapchainImageReleaseInfo info{XR_TYPE_SWAPCHAIN_IMAGE_RELEASE_INFO};
    const std::scoped_lock lock(graphics_->queueMutex);
    check(runtime_->xrReleaseSwapchainImage(handle_, &info), "taking back an image");
}

void Swapchain::changeLayout(const vk::raii::CommandBuffer& commands, vk::ImageLayout from,
                             vk::ImageLayout to) const {
    constexpr vk::PipelineStageFlags kAll = vk::PipelineStageFlagBits::eAllCommands;
    constexpr vk::AccessFlags kAny = vk::AccessFlagBits::eMemoryRead | vk::AccessFlagBits::eMemoryWrite;
    const vk::ImageAspectFlags aspect =
        kind_ == Of::depth ? vk::ImageAspectFlagBits::eDepth : vk::ImageAspectFlagBits::eColor;
    commands.pipelineBarrier(kAll, kAll | vk::PipelineStageFlagBits::eHost, {},
                             vk::MemoryBarrier{.srcAccessMask = kAny, .dstAccessMask = kAny}, {},
                             vk::ImageMemoryBarrier{.srcAccessMask = kAny,
                                                    .dstAccessMask = kAny,
                                                    .oldLayout = from,
                                                    .newLayout = to,
                                                    .image = images_[acquired_].image,
                                                    .subresourceRange = {aspect, 0, 1, 0, 2}});
}

void Swapchain::recordFill(const vk::raii::CommandBuffer& commands, EmbeddedView& view) const {
    using enum vk::ImageLayout;
    changeLayout(commands, eUndefined, eTransferDstOptimal);
    for (const int eye : {0, 1}) {
        const HostImage target{.image = images_[acquired_].image, .layer = static_cast<std::uint32_t>(eye)};
        if (kind_ == Of::depth)
            view.copyDepth(*commands, target, eye);
        else
            view.copyImage(*commands, target, eye);
    }
    // The runtime takes its images back as attachments.
    changeLayout(commands, eTransferDstOptimal,
                 kind_ == Of::depth ? eDepthStencilAttachmentOptimal : eColorAttachmentOptimal);
}

XrSwapchainSubImage Swapchain::part(int eye) const {
    return {handle_, {{}, {size_.width, size_.height}}, static_cast<std::uint32_t>(eye)};
}

std::function<Image()> Swapchain::recordDownload(const vk::raii::CommandBuffer& commands) const {
    using enum vk::ImageLayout;
    const auto width = static_cast<std::uint32_t>(size_.width);
    const auto height = static_cast<std::uint32_t>(size_.height);
    const std::uint64_t bytes = std::uint64_t{8} * width * height;
    const std::shared_ptr<Download> download = makeDownload(*graphics_, bytes);
    const vk::Image image = images_[acquired_].image;
    changeLayout(commands, eColorAttachmentOptimal, eTransferSrcOptimal);
    const auto regionOf = [&](std::uint32_t eye) {
        return vk::BufferImageCopy{.bufferOffset = std::uint64_t{4} * width * eye,
                                   .bufferRowLength = 2 * width,
                                   .imageSubresource = {vk::ImageAspectFlagBits::eColor, 0, eye, 1},
                                   .imageExtent = {width, height, 1}};
    };
    commands.copyImageToBuffer(image, eTransferSrcOptimal, *download->buffer, {regionOf(0), regionOf(1)});
    changeLayout(commands, eTransferSrcOptimal, eColorAttachmentOptimal);

    return [download, bytes, size = size_] {
        const auto* const pixels = static_cast<const std::uint8_t*>(download->memory.mapMemory(0, bytes));
        Image pair{2 * size.width, size.height, {pixels, pixels + bytes}};
        download->memory.unmapMemory();
        return pair;
    };
}

} // namespace stipple::viewer
