#include "gpu/handles.hpp"

#include <vulkan/vulkan_format_traits.hpp>

#include <bit>

namespace stipple::gpu {
namespace {

vk::ImageUsageFlags usageOf(Image::Use use) {
    using enum vk::ImageUsageFlagBits;
    if (use == Image::Use::texture)
        return eSampled | eTransferSrc | eTransferDst;
    return use == Image::Use::color ? eColorAttachment | eTransferSrc : eDepthStencilAttachment | eSampled;
}

} // namespace

bool isUnorm(int format) {
    return vk::componentNumericFormat(static_cast<vk::Format>(format), 0) == std::string_view("UNORM");
}

bool isDepth(int format) {
    return vk::componentName(static_cast<vk::Format>(format), 0) == std::string_view("D");
}

vk::Format formatOf(Image::Use use) {
    if (use == Image::Use::texture)
        return vk::Format::eR8G8B8A8Srgb;
    return use == Image::Use::color ? vk::Format::eR16G16B16A16Sfloat : vk::Format::eD32Sfloat;
}

Image::Image(const Device& device, std::uint32_t width, std::uint32_t height, Use use)
    : handles_(device.handles().make<Handles>()), width_(width), height_(height) {
    const Device::Handles& vulkan = device.handles();
    if (const std::uint32_t most = vulkan.limits.maxImageDimension2D; std::max(width, height) > most)
        fail(ErrorKind::limit, "{} allows images of {} pixels a side, and one of {}x{} is needed",
             device.traits().name, most, width, height);
    handles_->whole = vk::ImageSubresourceRange{
        .aspectMask = use == Use::depth ? vk::ImageAspectFlagBits::eDepth : vk::ImageAspectFlagBits::eColor,
        .levelCount = use == Use::texture ? static_cast<std::uint32_t>(std::bit_width(width | height)) : 1,
        .layerCount = 1};
    const auto allocate = [&] {
        handles_->image = vulkan.device.createImage({.imageType = vk::ImageType::e2D,
                                                     .format = formatOf(use),
                                                     .extent = {width, height, 1},
                                                     .mipLevels = handles_->whole.levelCount,
                                                     .arrayLayers = 1,
                                                     .usage = usageOf(use)});
        handles_->allocation.emplace(vulkan, handles_->image.getMemoryRequirements(), Memory::device);
        handles_->image.bindMemory(*handles_->allocation->memory(), 0);
        handles_->view = vulkan.device.createImageView({.image = *handles_->image,
                                                        .viewType = vk::ImageViewType::e2D,
                                                        .format = formatOf(use),
                                                        .subresourceRange = handles_->whole});
    };
    guarded(fmt::format("allocating an image of {}x{}", width, height), allocate,
            std::uint64_t{vk::blockSize(formatOf(use))} * width * height);
}

ImageView Image::view() const {
    return {std::bit_cast<std::uint64_t>(*handles_->view), VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
}

} // namespace stipple::gpu
