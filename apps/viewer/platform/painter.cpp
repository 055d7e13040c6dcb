#include "viewer/platform/painter.hpp"

#include "spirv/painterFragment.hpp"
#include "spirv/painterVertex.hpp"
#include "viewer/platform/imgui_release.hpp"
#include "viewer/platform/imports.hpp"
#include "viewer/platform/screen.hpp"

#include <stipple/error.hpp>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

namespace stipple::viewer {
namespace {

using Stage = vk::PipelineStageFlagBits2;

constexpr std::uint32_t kTextureCount = std::tuple_size_v<Textures>;

/// This holds all that decides what a window shows.
struct Drawing {
    struct Call {
        std::array<float, 4> clip;
        std::size_t texture;
        std::uint32_t firstIndex;
        std::uint32_t indexCount;
        std::int32_t firstVertex;

        bool operator==(const Call&) const = default;
    };

    Size size;
    Textures textures;
    std::vector<Call> calls;
    std::vector<std::uint8_t> indices;
    std::vector<std::uint8_t> vertices;

    bool operator==(const Drawing&) const = default;
};

template <typename Item>
void append(std::vector<std::uint8_t>& bytes, const ImVector<Item>& items) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(items.Data);
    bytes.insert(bytes.end(), first, first + items.size_in_bytes());
}

Drawing drawingOf(const ImDrawData& lists, const Textures& textures, Size size) {
    Drawing drawing{size, textures};
    for (const ImDrawList* list : listsOf(lists)) {
        const auto indices = static_cast<std::uint32_t>(drawing.indices.size() / sizeof(ImDrawIdx));
        const auto vertices = static_cast<std::uint32_t>(drawing.vertices.size() / sizeof(ImDrawVert));
        for (const ImDrawCmd& call : list->CmdBuffer)
            drawing.calls.push_back({{call.ClipRect.x, call.ClipRect.y, call.ClipRect.z, call.ClipRect.w},
                                     texturePlaceOf(call),
                                     indices + call.IdxOffset,
                                     call.ElemCount,
                                     static_cast<std::int32_t>(vertices + call.VtxOffset)});
        append(drawing.indices, list->IdxBuffer);
        append(drawing.vertices, list->VtxBuffer);
    }
    return drawing;
}

vk::Rect2D scissorOf(const Drawing::Call& call, vk::Extent2D extent) {
    const auto within = [](float value, int low, std::uint32_t high) {
        return static_cast<int>(std::clamp(value, static_cast<float>(low), static_cast<float>(high)));
    };
    const int left = within(call.clip[0], 0, extent.width);
    const int top = within(call.clip[1], 0, extent.height);
    return {{left, top},
            {static_cast<std::uint32_t>(within(call.clip[2], left, extent.width) - left),
             static_cast<std::uint32_t>(within(call.clip[3], top, extent.height) - top)}};
}

/// This holds bytes that the host writes for one frame.
class HostBuffer {
public:
    vk::Buffer fill(const Screen& screen, std::span<const std::uint8_t> bytes) {
        if (bytes.size() > capacity_) {
            using enum vk::BufferUsageFlagBits;
            using enum vk::MemoryPropertyFlagBits;
            capacity_ = bytes.size() + bytes.size() / 4;
            buffer_ = screen.device().createBuffer(
                {.size = capacity_, .usage = eVertexBuffer | eIndexBuffer | eTransferSrc});
            memory_ = screen.allocate(buffer_.getMemoryRequirements(), eHostVisible | eHostCoherent);
            buffer_.bindMemory(*memory_, 0);
            mapped_ = memory_.mapMemory(0, capacity_);
        }
        std::memcpy(mapped_, bytes.data(), bytes.size());
        return *buffer_;
    }

private:
    vk::raii::DeviceMemory memory_{nullptr};
    vk::raii::Buffer buffer_{nullptr};
    std::size_t capacity_ = 0;
    void* mapped_ = nullptr;
};

struct Texture {
    Texture(const Screen& screen, vk::Extent3D size) : extent(size) {
        constexpr vk::Format kFormat = vk::Format::eR8G8B8A8Unorm;
        image = screen.device().createImage(
            {.imageType = vk::ImageType::e2D,
             .format = kFormat,
             .extent = extent,
             .mipLevels = 1,
             .arrayLayers = 1,
             .usage = vk::ImageUsageFlagBits::eSampled | vk::ImageUsageFlagBits::eTransferDst});
        memory = screen.allocate(image.getMemoryRequirements(), vk::MemoryPropertyFlagBits::eDeviceLocal);
        image.bindMemory(*memory, 0);
        view = screen.device().createImageView({.image = *image,
                                                .viewType = vk::ImageViewType::e2D,
                                                .format = kFormat,
                                                .subresourceRange = kWholeImage});
    }

    /// Waits for earlier frames to finish reading it.
    void fill(const vk::raii::CommandBuffer& commands, vk::Buffer pixels, vk::DeviceSize offset) const {
        const ImageUse writing{Stage::eCopy, vk::AccessFlagBits2::eTransferWrite,
                               vk::ImageLayout::eTransferDstOptimal};
        const ImageUse reading{Stage::eFragmentShader, vk::AccessFlagBits2::eShaderRead,
                               vk::ImageLayout::eShaderReadOnlyOptimal};
        changeUse(commands, *image, {reading.stage}, writing);
        commands.copyBufferToImage(pixels, *image, writing.layout,
                                   vk::BufferImageCopy{.bufferOffset = offset,
                                                       .imageSubresource = {kWholeImage.aspectMask, 0, 0, 1},
                                                       .imageExtent = extent});
        changeUse(commands, *image, writing, reading);
    }

    vk::Extent3D extent;
    vk::raii::DeviceMemory memory{nullptr};
    vk::raii::Image image{nullptr};
    vk::raii::ImageView view{nullptr};
    std::shared_ptr<const Picture> content;
};

vk::raii::Pipeline createPipeline(const Screen& screen, vk::PipelineLayout layout) {
    const auto moduleOf = [&](std::span<const std::uint32_t> code) {
        return screen.device().createShaderModule({.codeSize = code.size_bytes(), .pCode = code.data()});
    };
    const vk::raii::ShaderModule vertex = moduleOf(spirv::painterVertex);
    const vk::raii::ShaderModule fragment = moduleOf(spirv::painterFragment);
    const vk::Format format = screen.format();
    const vk::Bool32 isSrgb = format == vk::Format::eB8G8R8A8Srgb || format == vk::Format::eR8G8B8A8Srgb;
    const vk::SpecializationMapEntry entry{.size = sizeof(isSrgb)};
    const vk::SpecializationInfo constants{1, &entry, sizeof(isSrgb), &isSrgb};
    const std::array<vk::PipelineShaderStageCreateInfo, 2> stages{
        {{.stage = vk::ShaderStageFlagBits::eVertex, .module = *vertex, .pName = "main"},
         {.stage = vk::ShaderStageFlagBits::eFragment,
          .module = *fragment,
          .pName = "main",
          .pSpecializationInfo = &constants}}};

    const vk::VertexInputBindingDescription binding{.stride = sizeof(ImDrawVert)};
    const std::array<vk::VertexInputAttributeDescription, 3> attributes{
        {{0, 0, vk::Format::eR32G32Sfloat, offsetof(ImDrawVert, pos)},
         {1, 0, vk::Format::eR32G32Sfloat, offsetof(ImDrawVert, uv)},
         {2, 0, vk::Format::eR8G8B8A8Unorm, offsetof(ImDrawVert, col)}}};
    const vk::PipelineVertexInputStateCreateInfo input{.vertexBindingDescriptionCount = 1,
                                                       .pVertexBindingDescriptions = &binding,
                                                       .vertexAttributeDescriptionCount = attributes.size(),
                                                       .pVertexAttributeDescriptions = attributes.data()};
    const vk::PipelineInputAssemblyStateCreateInfo assembly{.topology = vk::PrimitiveTopology::eTriangleList};
    const vk::PipelineViewportStateCreateInfo viewport{.viewportCount = 1, .scissorCount = 1};
    const vk::PipelineRasterizationStateCreateInfo raster{.lineWidth = 1};
    const vk::PipelineMultisampleStateCreateInfo samples;
    using enum vk::ColorComponentFlagBits;
    const vk::PipelineColorBlendAttachmentState over{.blendEnable = true,
                                                     .srcColorBlendFactor = vk::BlendFactor::eSrcAlpha,
                                                     .dstColorBlendFactor =
                                                         vk::BlendFactor::eOneMinusSrcAlpha,
                                                     .dstAlphaBlendFactor = vk::BlendFactor::eOne,
                                                     .colorWriteMask = eR | eG | eB | eA};
    const vk::PipelineColorBlendStateCreateInfo blend{.attachmentCount = 1, .pAttachments = &over};
    const std::array changing{vk::DynamicState::eViewport, vk::DynamicState::eScissor};
    const vk::PipelineDynamicStateCreateInfo dynamic{.dynamicStateCount = changing.size(),
                                                     .pDynamicStates = changing.data()};
    const vk::PipelineRenderingCreateInfo target{.colorAttachmentCount = 1,
                                                 .pColorAttachmentFormats = &format};
    return screen.device().createGraphicsPipeline(nullptr, {.pNext = &target,
                                                            .stageCount = stages.size(),
                                                            .pStages = stages.data(),
                                                            .pVertexInputState = &input,
                                                            .pInputAssemblyState = &assembly,
                                                            .pViewportState = &viewport,
                                                            .pRasterizationState = &raster,
                                                            .pMultisampleState = &samples,
                                                            .pColorBlendState = &blend,
                                                            .pDynamicState = &dynamic,
                                                            .layout = layout});
}

} // namespace

class Painter::Implementation {
public:
    Implementation(const Window& window, const std::string& deviceName) : screen_(window, deviceName) {
        const vk::raii::Device& device = screen_.device();
        sampler_ = device.createSampler({.magFilter = vk::Filter::eLinear,
                                         .minFilter = vk::Filter::eLinear,
                                         .addressModeU = vk::SamplerAddressMode::eClampToEdge,
                                         .addressModeV = vk::SamplerAddressMode::eClampToEdge});
        const vk::DescriptorSetLayoutBinding image{0, kImage, 1, vk::ShaderStageFlagBits::eFragment,
                                                   &*sampler_};
        setLayout_ = device.createDescriptorSetLayout({.bindingCount = 1, .pBindings = &image});
        const vk::PushConstantRange targetSize{vk::ShaderStageFlagBits::eVertex, 0, sizeof(ImVec2)};
        layout_ = device.createPipelineLayout({.setLayoutCount = 1,
                                               .pSetLayouts = &*setLayout_,
                                               .pushConstantRangeCount = 1,
                                               .pPushConstantRanges = &targetSize});
        pipeline_ = createPipeline(screen_, *layout_);

        const vk::DescriptorPoolSize images{kImage, kFramesInFlight * kTextureCount};
        pool_ = device.createDescriptorPool({.flags = vk::DescriptorPoolCreateFlagBits::eFreeDescriptorSet,
                                             .maxSets = images.descriptorCount,
                                             .poolSizeCount = 1,
                                             .pPoolSizes = &images});
        const std::vector layouts(kTextureCount, *setLayout_);
        for (Slot& slot : slots_)
            slot.sets = device.allocateDescriptorSets({.descriptorPool = *pool_,
                                                       .descriptorSetCount = kTextureCount,
                                                       .pSetLayouts = layouts.data()});
    }

    ~Implementation() { screen_.finish(); }

    bool paint(Drawing drawing) {
        if (drawing == shown_)
            return false;
        const bool isShown = screen_.present(drawing.size, [&](const Screen::Frame& frame) {
            for (std::size_t place = 0; place < kTextureCount; ++place)
                prepareTexture(frame, place, drawing.textures[place]);
            draw(frame, drawing);
        });
        shown_ = isShown ? std::move(drawing) : Drawing{};
        return true;
    }

    void invalidate() { shown_ = {}; }
    const Screen& screen() const { return screen_; }

private:
    static constexpr vk::DescriptorType kImage = vk::DescriptorType::eCombinedImageSampler;

    /// A frame has these to itself until it has ended.
    struct Slot {
        HostBuffer vertices;
        HostBuffer indices;
        std::array<HostBuffer, kTextureCount> pixels;
        Textures pictures;
        std::array<std::shared_ptr<Texture>, kTextureCount> textures;
        std::vector<vk::raii::DescriptorSet> sets;
    };

    void prepareTexture(const Screen::Frame& frame, std::size_t place,
                        const std::shared_ptr<const Picture>& picture) {
        Slot& slot = slots_[frame.slot];
        slot.pictures[place] = picture;
        if (!picture)
            return;
        std::shared_ptr<Texture>& texture = textures_[place];
        const vk::Extent3D extent{static_cast<std::uint32_t>(picture->size.width),
                                  static_cast<std::uint32_t>(picture->size.height), 1};
        if (!texture || texture->extent != extent)
            texture = std::make_shared<Texture>(screen_, extent);
        if (std::exchange(texture->content, picture) != picture)
            texture->fill(frame.commands,
                          picture->memory ? imports_.acquire(frame.commands, picture->memory)
                                          : slot.pixels[place].fill(screen_, picture->image.rgba),
                          picture->offset);

        const vk::DescriptorImageInfo view{.imageView = *texture->view,
                                           .imageLayout = vk::ImageLayout::eShaderReadOnlyOptimal};
        screen_.device().updateDescriptorSets(vk::WriteDescriptorSet{.dstSet = *slot.sets[place],
                                                                     .descriptorCount = 1,
                                                                     .descriptorType = kImage,
                                                                     .pImageInfo = &view},
                                              {});
        slot.textures[place] = texture;
    }

    void draw(const Screen::Frame& frame, const Drawing& drawing) {
        const vk::raii::CommandBuffer& commands = frame.commands;
        const vk::RenderingAttachmentInfo target{.imageView = frame.target,
                                                 .imageLayout = vk::ImageLayout::eColorAttachmentOptimal,
                                                 .loadOp = vk::AttachmentLoadOp::eClear,
                                                 .clearValue = {{std::array{0.0F, 0.0F, 0.0F, 1.0F}}}};
        commands.beginRenderingKHR({.renderArea = {.extent = frame.extent},
                                    .layerCount = 1,
                                    .colorAttachmentCount = 1,
                                    .pColorAttachments = &target});
        if (!drawing.indices.empty())
            drawCalls(frame, drawing);
        commands.endRenderingKHR();
    }

    void drawCalls(const Screen::Frame& frame, const Drawing& drawing) {
        static_assert(sizeof(ImDrawIdx) == sizeof(std::uint16_t));
        const vk::raii::CommandBuffer& commands = frame.commands;
        Slot& slot = slots_[frame.slot];
        const ImVec2 size(static_cast<float>(frame.extent.width), static_cast<float>(frame.extent.height));
        commands.bindPipeline(vk::PipelineBindPoint::eGraphics, *pipeline_);
        commands.bindVertexBuffers(0, slot.vertices.fill(screen_, drawing.vertices), vk::DeviceSize{0});
        commands.bindIndexBuffer(slot.indices.fill(screen_, drawing.indices), 0, vk::IndexType::eUint16);
        commands.setViewport(0, vk::Viewport{0, 0, size.x, size.y, 0, 1});
        commands.pushConstants<ImVec2>(*layout_, vk::ShaderStageFlagBits::eVertex, 0, size);
        for (const Drawing::Call& call : drawing.calls) {
            commands.bindDescriptorSets(vk::PipelineBindPoint::eGraphics, *layout_, 0,
                                        *slot.sets[call.texture], {});
            commands.setScissor(0, scissorOf(call, frame.extent));
            commands.drawIndexed(call.indexCount, 1, call.firstIndex, call.firstVertex, 0);
        }
    }

    Screen screen_;
    Imports imports_{screen_};
    vk::raii::Sampler sampler_{nullptr};
    vk::raii::DescriptorSetLayout setLayout_{nullptr};
    vk::raii::PipelineLayout layout_{nullptr};
    vk::raii::Pipeline pipeline_{nullptr};
    vk::raii::DescriptorPool pool_{nullptr};
    std::array<Slot, kFramesInFlight> slots_;
    std::array<std::shared_ptr<Texture>, kTextureCount> textures_;
    Drawing shown_;
};

Painter::Painter(const Window& window, const std::string& deviceName)
    : implementation_(std::make_unique<Implementation>(window, deviceName)) {}

std::optional<GpuId> Painter::importingGpu() const {
    return implementation_->screen().importingGpu();
}

Painter::~Painter() = default;

bool Painter::paint(const ImDrawData& lists, const Textures& textures, Size size) try {
    return implementation_->paint(drawingOf(lists, textures, size));
} catch (const vk::DeviceLostError&) {
    throw Error(ErrorKind::deviceLost, "the GPU that shows the window was lost");
}

void Painter::invalidate() {
    implementation_->invalidate();
}

} // namespace stipple::viewer
