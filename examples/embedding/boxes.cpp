#include "boxes.hpp"

#include "spirv/boxFragment.hpp"
#include "spirv/boxVertex.hpp"

#include <bit>

namespace engine {
namespace {

constexpr vk::PushConstantRange kConstants{.stageFlags = vk::ShaderStageFlagBits::eVertex,
                                           .size = sizeof(Box)};

} // namespace

BoxRenderer::BoxRenderer(const Gpu& gpu, vk::Format color, vk::Format depth, bool isReversed)
    : isReversed_(isReversed), layout_(gpu.device.createPipelineLayout(
                                   {.pushConstantRangeCount = 1, .pPushConstantRanges = &kConstants})) {
    const auto compile = [&](std::span<const std::uint32_t> code) {
        return gpu.device.createShaderModule({.codeSize = code.size_bytes(), .pCode = code.data()});
    };
    const vk::raii::ShaderModule vertex = compile(stipple::spirv::boxVertex);
    const vk::raii::ShaderModule fragment = compile(stipple::spirv::boxFragment);
    const std::array<vk::PipelineShaderStageCreateInfo, 2> stages{
        {{.stage = vk::ShaderStageFlagBits::eVertex, .module = *vertex, .pName = "main"},
         {.stage = vk::ShaderStageFlagBits::eFragment, .module = *fragment, .pName = "main"}}};
    const vk::PipelineRenderingCreateInfo formats{
        .colorAttachmentCount = 1, .pColorAttachmentFormats = &color, .depthAttachmentFormat = depth};
    const vk::PipelineVertexInputStateCreateInfo input;
    const vk::PipelineInputAssemblyStateCreateInfo assembly{.topology = vk::PrimitiveTopology::eTriangleList};
    const vk::PipelineViewportStateCreateInfo viewport{.viewportCount = 1, .scissorCount = 1};
    const vk::PipelineRasterizationStateCreateInfo rasterization{.lineWidth = 1};
    const vk::PipelineMultisampleStateCreateInfo samples;
    const vk::PipelineDepthStencilStateCreateInfo test{.depthTestEnable = true,
                                                       .depthWriteEnable = true,
                                                       .depthCompareOp = isReversed ? vk::CompareOp::eGreater
                                                                                    : vk::CompareOp::eLess};
    const vk::PipelineColorBlendAttachmentState opaque{
        .colorWriteMask = vk::FlagTraits<vk::ColorComponentFlagBits>::allFlags};
    const vk::PipelineColorBlendStateCreateInfo blending{.attachmentCount = 1, .pAttachments = &opaque};
    constexpr std::array kDynamic{vk::DynamicState::eViewport, vk::DynamicState::eScissor};
    const vk::PipelineDynamicStateCreateInfo dynamic{.dynamicStateCount = kDynamic.size(),
                                                     .pDynamicStates = kDynamic.data()};
    pipeline_ = gpu.device.createGraphicsPipeline(nullptr, {.pNext = &formats,
                                                            .stageCount = stages.size(),
                                                            .pStages = stages.data(),
                                                            .pVertexInputState = &input,
                                                            .pInputAssemblyState = &assembly,
                                                            .pViewportState = &viewport,
                                                            .pRasterizationState = &rasterization,
                                                            .pMultisampleState = &samples,
                                                            .pDepthStencilState = &test,
                                                            .pColorBlendState = &blending,
                                                            .pDynamicState = &dynamic,
                                                            .layout = *layout_});
}

void BoxRenderer::draw(const vk::raii::CommandBuffer& commands, Attachment& color, Attachment& depth,
                       const glm::mat4& toClip, std::span<const Box> boxes,
                       const std::array<float, 4>& sky) const {
    const auto cleared = [&](Attachment& attachment, vk::ImageLayout layout, const VkClearValue& value) {
        attachment.changeLayout(commands, layout);
        return vk::RenderingAttachmentInfo{.imageView = *attachment.view,
                                           .imageLayout = layout,
                                           .loadOp = vk::AttachmentLoadOp::eClear,
                                           .clearValue = std::bit_cast<vk::ClearValue>(value)};
    };
    const auto colors = cleared(color, vk::ImageLayout::eColorAttachmentOptimal,
                                {.color = {{sky[0], sky[1], sky[2], sky[3]}}});
    const auto depths = cleared(depth, vk::ImageLayout::eDepthStencilAttachmentOptimal,
                                {.depthStencil = {isReversed_ ? 0.0F : 1.0F}});
    const vk::Rect2D area{.extent = color.size};
    commands.beginRenderingKHR({.renderArea = area,
                                .layerCount = 1,
                                .colorAttachmentCount = 1,
                                .pColorAttachments = &colors,
                                .pDepthAttachment = &depths});
    commands.bindPipeline(vk::PipelineBindPoint::eGraphics, *pipeline_);
    commands.setViewport(0, vk::Viewport{0, 0, static_cast<float>(color.size.width),
                                         static_cast<float>(color.size.height), 0, 1});
    commands.setScissor(0, area);
    for (const Box& box : boxes) {
        commands.pushConstants<Box>(*layout_, kConstants.stageFlags, 0, Box{toClip * box.toWorld, box.color});
        commands.draw(36, 1, 0, 0);
    }
    commands.endRenderingKHR();
    depth.changeLayout(commands, vk::ImageLayout::eShaderReadOnlyOptimal);
}

} // namespace engine
