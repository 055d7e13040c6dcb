// This file creates pipelines, their layouts and samplers.

#include "gpu/cache_file.hpp"
#include "gpu/handles.hpp"
#include "io/cache_folder.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <future>

namespace stipple::gpu {
namespace {

vk::DescriptorType typeOf(Inputs inputs) {
    using enum vk::DescriptorType;
    return inputs == Inputs::uniformBlock        ? eUniformBuffer
           : inputs == Inputs::constantsAndImage ? eCombinedImageSampler
                                                 : eStorageImage;
}

vk::raii::DescriptorSetLayout createSetLayout(const vk::raii::Device& device, Inputs inputs) {
    const vk::DescriptorSetLayoutBinding binding{.descriptorType = typeOf(inputs),
                                                 .descriptorCount = 1,
                                                 .stageFlags = inputs == Inputs::constantsAndImage
                                                                   ? vk::ShaderStageFlagBits::eAll
                                                                   : vk::ShaderStageFlagBits::eCompute};
    return device.createDescriptorSetLayout({.bindingCount = 1, .pBindings = &binding});
}

constexpr vk::PushConstantRange kConstants{.stageFlags = vk::ShaderStageFlagBits::eAll,
                                           .size = kMaxConstantBytes};

// The shaders need gl_SubgroupSize to be the true size, and every subgroup to be full if the workgroup's size
// allows it. SPIR-V 1.6 promises both. The shaders are compiled to 1.5 for the sake of Vulkan 1.2, where
// flags of the pipeline make the same promises, and they use nothing that 1.6 has removed.

vk::raii::ShaderModule createShader(const Device::Handles& vulkan, std::span<const std::uint32_t> spirv) {
    constexpr std::size_t kVersionWord = 1;
    constexpr std::uint32_t kSpirv16 = 0x10600;
    std::vector<std::uint32_t> words(spirv.begin(), spirv.end());
    if (vulkan.apiVersion >= VK_API_VERSION_1_3)
        words.at(kVersionWord) = kSpirv16;
    return vulkan.device.createShaderModule({.codeSize = spirv.size_bytes(), .pCode = words.data()});
}

vk::PipelineShaderStageCreateFlags subgroupFlagsOf(const Device::Handles& vulkan, const Shader& source) {
    using enum vk::PipelineShaderStageCreateFlagBits;
    if (vulkan.apiVersion >= VK_API_VERSION_1_3)
        return {};
    const bool isFull =
        !source.constants.empty() && source.constants.front() % vulkan.subgroupSizes.maxSubgroupSize == 0;
    return isFull ? eAllowVaryingSubgroupSize | eRequireFullSubgroups : eAllowVaryingSubgroupSize;
}

auto keyOf(const Shader& shader) {
    return std::tuple(shader.spirv.data(), shader.constants);
}

Kernel compile(const Device::Handles& vulkan, const Shader& source) {
    const auto& [spirv, constants, inputs] = source;
    std::vector<vk::SpecializationMapEntry> entries(constants.size());
    for (std::uint32_t id = 0; id < constants.size(); ++id)
        entries[id] = vk::SpecializationMapEntry{.constantID = id, .offset = id * 4, .size = 4};
    const vk::SpecializationInfo specialisation{.mapEntryCount = static_cast<std::uint32_t>(entries.size()),
                                                .pMapEntries = entries.data(),
                                                .dataSize = constants.size() * 4,
                                                .pData = constants.data()};
    const vk::raii::ShaderModule shader = createShader(vulkan, spirv);
    const Layout& layout = inputs == Inputs::uniformBlock        ? vulkan.uniformLayout
                           : inputs == Inputs::constantsAndImage ? vulkan.imageLayout
                                                                 : vulkan.storageLayout;
    return {vulkan.device.createComputePipeline(vulkan.pipelineCache,
                                                {.stage = {.flags = subgroupFlagsOf(vulkan, source),
                                                           .stage = vk::ShaderStageFlagBits::eCompute,
                                                           .module = *shader,
                                                           .pName = "main",
                                                           .pSpecializationInfo = &specialisation},
                                                 .layout = *layout.pipeline})};
}

Kernel compile(const Device::Handles& vulkan, const RasterShaders& shaders) {
    const vk::raii::ShaderModule vertex = createShader(vulkan, shaders.vertex);
    const vk::raii::ShaderModule fragment = createShader(vulkan, shaders.fragment);
    const std::array<vk::PipelineShaderStageCreateInfo, 2> stages{
        {{.stage = vk::ShaderStageFlagBits::eVertex, .module = *vertex, .pName = "main"},
         {.stage = vk::ShaderStageFlagBits::eFragment, .module = *fragment, .pName = "main"}}};

    const bool isOwn = shaders.hostFormat == 0;
    const bool hasColor = isOwn || !isDepth(shaders.hostFormat);
    const vk::Format format =
        isOwn ? formatOf(Image::Use::color) : static_cast<vk::Format>(shaders.hostFormat);
    const vk::Format hostDepthFormat = hasColor ? vk::Format::eUndefined : format;
    const vk::PipelineRenderingCreateInfo formats{.colorAttachmentCount = hasColor,
                                                  .pColorAttachmentFormats = &format,
                                                  .depthAttachmentFormat =
                                                      isOwn ? formatOf(Image::Use::depth) : hostDepthFormat};
    const vk::PipelineColorBlendAttachmentState over{
        .blendEnable = shaders.blends,
        .srcColorBlendFactor = vk::BlendFactor::eOne,
        .dstColorBlendFactor = vk::BlendFactor::eOneMinusSrcAlpha,
        .srcAlphaBlendFactor = vk::BlendFactor::eOne,
        .dstAlphaBlendFactor = vk::BlendFactor::eOneMinusSrcAlpha,
        .colorWriteMask = vk::FlagTraits<vk::ColorComponentFlagBits>::allFlags};
    const vk::PipelineColorBlendStateCreateInfo blending{.attachmentCount = hasColor, .pAttachments = &over};
    const vk::PipelineDepthStencilStateCreateInfo depth{
        .depthTestEnable = isOwn || !hasColor,
        .depthCompareOp = isOwn ? vk::CompareOp::eGreaterOrEqual : vk::CompareOp::eAlways};

    const vk::PipelineVertexInputStateCreateInfo noVertexInput;
    const vk::PipelineInputAssemblyStateCreateInfo assembly{.topology = vk::PrimitiveTopology::eTriangleList};
    const vk::PipelineViewportStateCreateInfo viewport{.viewportCount = 1, .scissorCount = 1};
    const vk::PipelineRasterizationStateCreateInfo rasterization{.lineWidth = 1};
    const vk::PipelineMultisampleStateCreateInfo oneSample;
    using enum vk::DynamicState;
    constexpr std::array kDynamic{eViewport, eScissor, eCullMode, eFrontFace, eDepthWriteEnable};
    const vk::PipelineDynamicStateCreateInfo dynamic{.dynamicStateCount = kDynamic.size(),
                                                     .pDynamicStates = kDynamic.data()};
    return {
        vulkan.device.createGraphicsPipeline(vulkan.pipelineCache, {.pNext = &formats,
                                                                    .stageCount = stages.size(),
                                                                    .pStages = stages.data(),
                                                                    .pVertexInputState = &noVertexInput,
                                                                    .pInputAssemblyState = &assembly,
                                                                    .pViewportState = &viewport,
                                                                    .pRasterizationState = &rasterization,
                                                                    .pMultisampleState = &oneSample,
                                                                    .pDepthStencilState = &depth,
                                                                    .pColorBlendState = &blending,
                                                                    .pDynamicState = &dynamic,
                                                                    .layout = *vulkan.imageLayout.pipeline})};
}

vk::raii::Sampler createSampler(const Device::Handles& vulkan, const Sampling& sampling) {
    using enum vk::SamplerAddressMode;
    constexpr std::array kModes{eRepeat, eMirroredRepeat, eClampToEdge};
    const vk::Filter filter = sampling.isSmooth ? vk::Filter::eLinear : vk::Filter::eNearest;
    return vulkan.device.createSampler(
        {.magFilter = filter,
         .minFilter = filter,
         .mipmapMode = sampling.isSmooth ? vk::SamplerMipmapMode::eLinear : vk::SamplerMipmapMode::eNearest,
         .addressModeU = kModes[static_cast<std::size_t>(sampling.across)],
         .addressModeV = kModes[static_cast<std::size_t>(sampling.down)],
         .maxLod = VK_LOD_CLAMP_NONE});
}

template <typename Cache, typename Make>
const typename Cache::mapped_type& madeOnce(Device::Handles& vulkan, Cache& cache,
                                            const typename Cache::key_type& key, Make make) {
    const std::scoped_lock lock(vulkan.cacheMutex);
    if (const auto known = cache.find(key); known != cache.end())
        return known->second;
    return cache.emplace(key, guarded("preparing a shader", make)).first->second;
}

} // namespace

Layout::Layout(const vk::raii::Device& device, Inputs inputs)
    : type(typeOf(inputs)), set(createSetLayout(device, inputs)),
      pipeline(device.createPipelineLayout({.setLayoutCount = 1,
                                            .pSetLayouts = &*set,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &kConstants})) {}

std::vector<const Kernel*> Device::kernels(std::span<const Shader> shaders) {
    Handles& vulkan = *handles_;
    std::vector<const Kernel*> found(shaders.size());
    std::vector<std::size_t> missing;
    const std::scoped_lock lock(vulkan.cacheMutex);
    for (std::size_t i = 0; i < shaders.size(); ++i) {
        found[i] = &vulkan.kernels[keyOf(shaders[i])];
        if (!*found[i]->pipeline &&
            std::ranges::find(found, found[i]) == found.begin() + static_cast<std::ptrdiff_t>(i))
            missing.push_back(i);
    }
    if (missing.empty())
        return found;

    std::vector<std::future<Kernel>> compiled;
    for (const std::size_t i : missing)
        compiled.push_back(std::async(std::launch::async, [&, i] { return compile(vulkan, shaders[i]); }));
    guarded("preparing a shader", [&] {
        for (auto next = compiled.begin(); const std::size_t i : missing)
            vulkan.kernels.at(keyOf(shaders[i])) = (next++)->get();
        if (!vulkan.cacheFile.empty())
            writeCacheFile(vulkan.cacheFile, vulkan.pipelineCache.getData());
    });
    return found;
}

void keepPipelines(Device::Handles& vulkan) {
    const vk::PhysicalDeviceProperties properties = vulkan.physical.getProperties();
    try {
        vulkan.cacheFile = makeCacheFolder({}) /
                           fmt::format("{:02x}.pipelines", fmt::join(properties.pipelineCacheUUID, ""));
    } catch (const Error&) {
        return;
    }
    const Bytes data = readCacheFile(vulkan.cacheFile);
    vulkan.pipelineCache = guarded("opening the device", [&] {
        return vulkan.device.createPipelineCache(
            {.initialDataSize = data.size(), .pInitialData = data.data()});
    });
}

const Kernel& Device::kernel(const RasterShaders& shaders) {
    return madeOnce(*handles_, handles_->rasterKernels,
                    {shaders.fragment.data(), shaders.hostFormat, shaders.blends},
                    [&] { return compile(*handles_, shaders); });
}

vk::Sampler samplerFor(Device::Handles& vulkan, const Sampling& sampling) {
    return *madeOnce(vulkan, vulkan.samplers, sampling, [&] { return createSampler(vulkan, sampling); });
}

} // namespace stipple::gpu
