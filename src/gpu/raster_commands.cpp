// This file records the commands that involve images.

#include "gpu/command_handles.hpp"

#include <bit>

namespace stipple::gpu {
namespace {

using enum vk::ImageLayout;

void changeLayout(const vk::raii::CommandBuffer& commands, const Image& image, vk::ImageLayout from,
                  vk::ImageLayout to, std::optional<std::uint32_t> level = {}) {
    vk::ImageMemoryBarrier2 barrier{.srcStageMask = vk::PipelineStageFlagBits2::eAllCommands,
                                    .srcAccessMask = vk::AccessFlagBits2::eMemoryWrite,
                                    .dstStageMask = vk::PipelineStageFlagBits2::eAllCommands,
                                    .dstAccessMask =
                                        vk::AccessFlagBits2::eMemoryRead | vk::AccessFlagBits2::eMemoryWrite,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .image = *image.handles().image,
                                    .subresourceRange = image.handles().whole};
    if (level) {
        barrier.subresourceRange.baseMipLevel = *level;
        barrier.subresourceRange.levelCount = 1;
    }
    commands.pipelineBarrier2({.imageMemoryBarrierCount = 1, .pImageMemoryBarriers = &barrier});
}

vk::ImageSubresourceLayers colorLevel(std::uint32_t level) {
    return {.aspectMask = vk::ImageAspectFlagBits::eColor, .mipLevel = level, .layerCount = 1};
}

std::array<vk::Offset3D, 2> cornersOf(const Image& image, std::uint32_t level) {
    const auto side = [&](std::uint32_t whole) { return static_cast<int>(std::max(whole >> level, 1U)); };
    return {{{}, {side(image.width()), side(image.height()), 1}}};
}

void beginRendering(const vk::raii::CommandBuffer& commands, const Kernel& kernel, const Area& picture,
                    const Area& drawn, const vk::RenderingAttachmentInfo* color,
                    const vk::RenderingAttachmentInfo* depth) {
    const vk::Rect2D rectangle{{drawn.x, drawn.y}, {drawn.width, drawn.height}};
    commands.beginRendering({.renderArea = rectangle,
                             .layerCount = 1,
                             .colorAttachmentCount = color != nullptr,
                             .pColorAttachments = color,
                             .pDepthAttachment = depth});
    commands.bindPipeline(vk::PipelineBindPoint::eGraphics, *kernel.pipeline);
    commands.setViewport(0, vk::Viewport{static_cast<float>(picture.x), static_cast<float>(picture.y),
                                         static_cast<float>(picture.width),
                                         static_cast<float>(picture.height), 0, 1});
    commands.setScissor(0, rectangle);
}

void setState(const vk::raii::CommandBuffer& commands, const TriangleState& state) {
    commands.setCullMode(state.isDoubleSided ? vk::CullModeFlagBits::eNone : vk::CullModeFlagBits::eBack);
    commands.setFrontFace(state.isMirrored ? vk::FrontFace::eClockwise : vk::FrontFace::eCounterClockwise);
    commands.setDepthWriteEnable(state.writesDepth);
}

} // namespace

void Commands::bindImage(const ImageView& image, const std::optional<Sampling>& sampling) {
    const Layout& layout = sampling ? device_.handles().imageLayout : device_.handles().storageLayout;
    const vk::DescriptorImageInfo info{sampling ? samplerFor(device_.handles(), *sampling) : vk::Sampler(),
                                       std::bit_cast<VkImageView>(image.handle),
                                       static_cast<vk::ImageLayout>(image.layout)};
    const vk::DescriptorSet set = handles_->newSet(layout);
    device_.handles().device.updateDescriptorSets(
        vk::WriteDescriptorSet{
            .dstSet = set, .descriptorCount = 1, .descriptorType = layout.type, .pImageInfo = &info},
        {});
    for (const auto point : {vk::PipelineBindPoint::eCompute, vk::PipelineBindPoint::eGraphics})
        handles_->recording->bindDescriptorSets(point, *layout.pipeline, 0, set, {});
}

/// All layouts have the same range of constants, so any serves.
void Commands::pushBytes(std::span<const std::byte> bytes) {
    handles_->recording->pushConstants<std::byte>(*device_.handles().imageLayout.pipeline,
                                                  vk::ShaderStageFlagBits::eAll, 0,
                                                  {static_cast<std::uint32_t>(bytes.size()), bytes.data()});
}

void Commands::copyToImage(Location pixels, const ImageLayer& target, const Area& area) {
    const vk::ImageAspectFlags aspect =
        target.isDepth ? vk::ImageAspectFlagBits::eDepth : vk::ImageAspectFlagBits::eColor;
    handles_->recording->copyBufferToImage(
        *pixels.buffer.handles().buffer, std::bit_cast<VkImage>(target.image),
        static_cast<vk::ImageLayout>(target.layout),
        vk::BufferImageCopy{.bufferOffset = pixels.offset,
                            .imageSubresource = {aspect, 0, target.layer, 1},
                            .imageOffset = {area.x, area.y, 0},
                            .imageExtent = {area.width, area.height, 1}});
}

void Commands::fill(const Image& texture, Location pixels) {
    const vk::raii::CommandBuffer& commands = *handles_->recording;
    const vk::Image image = *texture.handles().image;
    changeLayout(commands, texture, eUndefined, eTransferDstOptimal);
    commands.copyBufferToImage(*pixels.buffer.handles().buffer, image, eTransferDstOptimal,
                               vk::BufferImageCopy{.bufferOffset = pixels.offset,
                                                   .imageSubresource = colorLevel(0),
                                                   .imageExtent = {texture.width(), texture.height(), 1}});
    changeLayout(commands, texture, eTransferDstOptimal, eTransferSrcOptimal, 0);
    for (std::uint32_t level = 1; level < texture.handles().whole.levelCount; ++level) {
        commands.blitImage(image, eTransferSrcOptimal, image, eTransferDstOptimal,
                           vk::ImageBlit{colorLevel(level - 1), cornersOf(texture, level - 1),
                                         colorLevel(level), cornersOf(texture, level)},
                           vk::Filter::eLinear);
        changeLayout(commands, texture, eTransferDstOptimal, eTransferSrcOptimal, level);
    }
    changeLayout(commands, texture, eTransferSrcOptimal, eShaderReadOnlyOptimal);
}

void Commands::beginDrawing(const Kernel& kernel, const Image& color, const Image& depth, const Area& area) {
    const auto cleared = [&](const Image& image, vk::ImageLayout layout) {
        changeLayout(*handles_->recording, image, eUndefined, layout);
        return vk::RenderingAttachmentInfo{.imageView = *image.handles().view,
                                           .imageLayout = layout,
                                           .loadOp = vk::AttachmentLoadOp::eClear};
    };
    const vk::RenderingAttachmentInfo depthAttachment = cleared(depth, eDepthStencilAttachmentOptimal);
    const vk::RenderingAttachmentInfo colorAttachment = cleared(color, eColorAttachmentOptimal);
    beginRendering(*handles_->recording, kernel, {0, 0, color.width(), color.height()}, area,
                   &colorAttachment, &depthAttachment);
}

void Commands::drawTriangles(Location indices, std::uint32_t indexCount, const TriangleState& state) {
    setState(*handles_->recording, state);
    handles_->recording->bindIndexBuffer(*indices.buffer.handles().buffer, indices.offset,
                                         vk::IndexType::eUint32);
    handles_->recording->drawIndexed(indexCount, 1, 0, 0, 0);
}

void Commands::endDrawing(const Image& color, const Image& depth, const Area& area, Location pixels) {
    const vk::raii::CommandBuffer& commands = *handles_->recording;
    commands.endRendering();
    changeLayout(commands, depth, eDepthStencilAttachmentOptimal, eShaderReadOnlyOptimal);
    changeLayout(commands, color, eColorAttachmentOptimal, eTransferSrcOptimal);
    commands.copyImageToBuffer(*color.handles().image, eTransferSrcOptimal, *pixels.buffer.handles().buffer,
                               vk::BufferImageCopy{.bufferOffset = pixels.offset,
                                                   .imageSubresource = colorLevel(0),
                                                   .imageOffset = {area.x, area.y, 0},
                                                   .imageExtent = {area.width, area.height, 1}});
}

void Commands::cover(const Kernel& kernel, const ImageView& target, int format, const Area& area) {
    const vk::raii::CommandBuffer& commands = *handles_->recording;
    const vk::RenderingAttachmentInfo attachment{.imageView = std::bit_cast<VkImageView>(target.handle),
                                                 .imageLayout = static_cast<vk::ImageLayout>(target.layout),
                                                 .loadOp = vk::AttachmentLoadOp::eLoad};
    const bool isOfDepth = isDepth(format);
    beginRendering(commands, kernel, area, area, isOfDepth ? nullptr : &attachment,
                   isOfDepth ? &attachment : nullptr);
    setState(commands, {.isDoubleSided = true, .writesDepth = isOfDepth});
    commands.draw(3, 1, 0, 0);
    commands.endRendering();
}

} // namespace stipple::gpu
