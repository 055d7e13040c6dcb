#include "gpu/commands.hpp"

#include "gpu/handles.hpp"

#include <cassert>
#include <chrono>

namespace stipple::gpu {
namespace {

using Stage = vk::PipelineStageFlagBits2;
using Access = vk::AccessFlagBits2;

constexpr std::chrono::seconds kGpuPatience{60};
constexpr std::chrono::seconds kSoftwarePatience{1800};

constexpr vk::DescriptorPoolSize kOneUniformBlock{.type = vk::DescriptorType::eUniformBuffer,
                                                  .descriptorCount = 1};

vk::PipelineStageFlags2 stagesOf(Commands::Work work) {
    using enum Commands::Work;
    if (work == transfer)
        return Stage::eTransfer;
    return work == compute ? Stage::eComputeShader : Stage::eComputeShader | Stage::eDrawIndirect;
}

void memoryBarrier(const vk::raii::CommandBuffer& commands, vk::PipelineStageFlags2 before,
                   vk::PipelineStageFlags2 after) {
    const vk::MemoryBarrier2 barrier{.srcStageMask = before,
                                     .srcAccessMask = Access::eMemoryWrite,
                                     .dstStageMask = after,
                                     .dstAccessMask = Access::eMemoryRead | Access::eMemoryWrite};
    commands.pipelineBarrier2({.memoryBarrierCount = 1, .pMemoryBarriers = &barrier});
}

} // namespace

struct Commands::Handles {
    explicit Handles(const Device::Handles& vulkan)
        : pool(vulkan.device.createCommandPool({.queueFamilyIndex = vulkan.queueFamily})),
          commands(std::move(
              vulkan.device.allocateCommandBuffers({.commandPool = *pool, .commandBufferCount = 1}).front())),
          descriptors(vulkan.device.createDescriptorPool(
              {.flags = vk::DescriptorPoolCreateFlagBits::eFreeDescriptorSet,
               .maxSets = 1,
               .poolSizeCount = 1,
               .pPoolSizes = &kOneUniformBlock})),
          uniforms(std::move(vulkan.device
                                 .allocateDescriptorSets({.descriptorPool = *descriptors,
                                                          .descriptorSetCount = 1,
                                                          .pSetLayouts = &*vulkan.uniformLayout})
                                 .front())),
          timestamps(vulkan.device.createQueryPool(
              {.queryType = vk::QueryType::eTimestamp, .queryCount = kMaxTimestamps})),
          done(vulkan.device.createFence({})),
          millisecondsPerTick(vulkan.physical.getProperties().limits.timestampPeriod * 1e-6),
          tickMask(UINT64_MAX >>
                   (64 - vulkan.physical.getQueueFamilyProperties()[vulkan.queueFamily].timestampValidBits)) {
    }

    vk::raii::CommandPool pool;
    vk::raii::CommandBuffer commands;
    vk::raii::DescriptorPool descriptors;
    vk::raii::DescriptorSet uniforms;
    vk::raii::QueryPool timestamps;
    vk::raii::Fence done;
    double millisecondsPerTick;
    std::uint64_t tickMask;
};

Commands::Commands(const Device& device)
    : device_(device), handles_(guarded("creating a command buffer",
                                        [&] { return std::make_unique<Handles>(device.handles()); })) {}

Commands::~Commands() = default;

void Commands::begin() {
    guarded("recording", [&] {
        handles_->pool.reset();
        handles_->commands.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    });
    handles_->commands.resetQueryPool(*handles_->timestamps, 0, kMaxTimestamps);
    timestampCount_ = 0;
    memoryBarrier(handles_->commands, Stage::eAllCommands, Stage::eAllCommands);
}

void Commands::bindUniforms(const Buffer& buffer, std::uint64_t bytes) {
    const vk::DescriptorBufferInfo block{.buffer = *buffer.handles().buffer, .range = bytes};
    device_.handles().device.updateDescriptorSets(
        vk::WriteDescriptorSet{.dstSet = *handles_->uniforms,
                               .descriptorCount = 1,
                               .descriptorType = vk::DescriptorType::eUniformBuffer,
                               .pBufferInfo = &block},
        {});
    handles_->commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *device_.handles().pipelineLayout,
                                          0, *handles_->uniforms, {});
}

void Commands::copy(Location from, Location to, std::uint64_t bytes) {
    handles_->commands.copyBuffer(
        *from.buffer.handles().buffer, *to.buffer.handles().buffer,
        vk::BufferCopy{.srcOffset = from.offset, .dstOffset = to.offset, .size = bytes});
}

void Commands::copy(const Buffer& from, const Buffer& to, std::span<const CopyRegion> regions) {
    std::vector<vk::BufferCopy> copies;
    for (const CopyRegion& region : regions)
        copies.push_back({.srcOffset = region.from, .dstOffset = region.to, .size = region.bytes});
    handles_->commands.copyBuffer(*from.handles().buffer, *to.handles().buffer, copies);
}

void Commands::clear(Location at, std::uint64_t bytes) {
    handles_->commands.fillBuffer(*at.buffer.handles().buffer, at.offset, bytes, 0);
}

void Commands::dispatch(const Kernel& kernel, std::uint32_t groupsX, std::uint32_t groupsY) {
    handles_->commands.bindPipeline(vk::PipelineBindPoint::eCompute, *kernel.pipeline);
    handles_->commands.dispatch(groupsX, groupsY, 1);
}

void Commands::dispatchIndirect(const Kernel& kernel, Location groupCounts) {
    handles_->commands.bindPipeline(vk::PipelineBindPoint::eCompute, *kernel.pipeline);
    handles_->commands.dispatchIndirect(*groupCounts.buffer.handles().buffer, groupCounts.offset);
}

void Commands::barrier(Work before, Work after) {
    memoryBarrier(handles_->commands, stagesOf(before), stagesOf(after));
}

void Commands::timestamp() {
    assert(timestampCount_ < kMaxTimestamps);
    handles_->commands.writeTimestamp2(Stage::eAllCommands, *handles_->timestamps, timestampCount_++);
}

void Commands::submit() {
    memoryBarrier(handles_->commands, Stage::eTransfer, Stage::eHost);
    Device::Handles& vulkan = device_.handles();
    guarded("submitting commands", [&] {
        handles_->commands.end();
        const std::scoped_lock lock(vulkan.queueMutex);
        vulkan.queue.submit(vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &*handles_->commands},
                            *handles_->done);
    });
}

std::vector<double> Commands::wait() {
    const Device::Handles& vulkan = device_.handles();
    const std::chrono::seconds patience = device_.traits().isSoftware ? kSoftwarePatience : kGpuPatience;
    return guarded("running commands", [&] {
        if (vulkan.device.waitForFences(*handles_->done, true, std::chrono::nanoseconds(patience).count()) ==
            vk::Result::eTimeout)
            fail(ErrorKind::device, "{} did not answer within {} s", device_.traits().name, patience.count());
        vulkan.device.resetFences(*handles_->done);

        std::vector<double> milliseconds(timestampCount_);
        if (timestampCount_ == 0)
            return milliseconds;
        const std::vector<std::uint64_t> ticks =
            handles_->timestamps
                .getResults<std::uint64_t>(0, timestampCount_, timestampCount_ * sizeof(std::uint64_t),
                                           sizeof(std::uint64_t), vk::QueryResultFlagBits::e64)
                .second;
        for (std::uint32_t i = 0; i < timestampCount_; ++i)
            milliseconds[i] = static_cast<double>((ticks[i] - ticks[0]) & handles_->tickMask) *
                              handles_->millisecondsPerTick;
        return milliseconds;
    });
}

} // namespace stipple::gpu
