#include "gpu/command_handles.hpp"

#include <cassert>
#include <chrono>
#include <thread>

namespace stipple::gpu {
namespace {

using Stage = vk::PipelineStageFlagBits2;
using Access = vk::AccessFlagBits2;

constexpr std::chrono::seconds kGpuPatience{60};
constexpr std::chrono::seconds kSoftwarePatience{1800};

/// A thread that sleeps on a fence wakes late and with cold caches, which adds a fifth to a short frame. So
/// it polls the fence for up to this long, if its last wait was no longer.
constexpr std::chrono::milliseconds kLongestPoll{2};

constexpr std::uint64_t kMaxInlineBytes = 8192;

constexpr std::uint32_t kSetsPerPool = 16;
constexpr std::array<vk::DescriptorPoolSize, 3> kPoolSizes{
    {{vk::DescriptorType::eUniformBuffer, kSetsPerPool},
     {vk::DescriptorType::eCombinedImageSampler, kSetsPerPool},
     {vk::DescriptorType::eStorageImage, kSetsPerPool}}};

vk::PipelineStageFlags2 stagesOf(Commands::Work work) {
    using enum Commands::Work;
    if (work == any || work == transfer)
        return work == any ? Stage::eAllCommands : Stage::eTransfer;
    return work == compute ? Stage::eComputeShader : Stage::eComputeShader | Stage::eDrawIndirect;
}

/// Returns the accesses of `work` that must see what `earlier` wrote. A barrier that names only those, and
/// not all memory, takes an H100 three microseconds less.
vk::AccessFlags2 accessesOf(Commands::Work work, Commands::Work earlier) {
    using enum Commands::Work;
    if (work == any || work == transfer || earlier == any)
        return Access::eMemoryRead | Access::eMemoryWrite;
    vk::AccessFlags2 accesses = Access::eShaderStorageRead | Access::eShaderStorageWrite;
    if (earlier == transfer)
        accesses |= Access::eUniformRead;
    return work == indirectCompute ? accesses | Access::eIndirectCommandRead : accesses;
}

void memoryBarrier(const vk::raii::CommandBuffer& commands, vk::PipelineStageFlags2 before,
                   vk::PipelineStageFlags2 after, vk::AccessFlags2 accesses) {
    const vk::MemoryBarrier2 barrier{.srcStageMask = before,
                                     .srcAccessMask = Access::eMemoryWrite,
                                     .dstStageMask = after,
                                     .dstAccessMask = accesses};
    commands.pipelineBarrier2({.memoryBarrierCount = 1, .pMemoryBarriers = &barrier});
}

std::chrono::seconds patienceWith(const Device& device) {
    return device.traits().isSoftware ? kSoftwarePatience : kGpuPatience;
}

void requireAnswering(const Device& device) {
    if (device.handles().isLost)
        failAsLost();
    if (device.handles().hasTimedOut)
        fail(ErrorKind::device, "{} did not answer within {} s", device.traits().name,
             patienceWith(device).count());
}

/// Works like guarded(), and remembers a lost device, since a driver need not report the loss again.
template <typename Calls>
decltype(auto) notingLoss(const Device& device, std::string_view doing, const Calls& calls) {
    return guarded(doing, [&] {
        try {
            return calls();
        } catch (const vk::DeviceLostError&) {
            device.handles().isLost = true;
            throw;
        }
    });
}

} // namespace

Commands::Handles::Handles(const Device::Handles& owner, Queue queue)
    : vulkan(owner), pool(vulkan.device.createCommandPool({.queueFamilyIndex = vulkan.familyOf(queue)})),
      own(std::move(
          vulkan.device.allocateCommandBuffers({.commandPool = *pool, .commandBufferCount = 1}).front())),
      done(vulkan.device.createFence({})), millisecondsPerTick(vulkan.limits.timestampPeriod * 1e-6) {
    const std::uint32_t bits =
        vulkan.physical.getQueueFamilyProperties()[vulkan.familyOf(queue)].timestampValidBits;
    if (bits == 0)
        return;
    timestamps =
        vulkan.device.createQueryPool({.queryType = vk::QueryType::eTimestamp, .queryCount = kMaxTimestamps});
    tickMask = UINT64_MAX >> (64 - bits);
}

vk::DescriptorSet Commands::Handles::newSet(const Layout& layout) {
    return guarded("recording", [&] {
        if (setsUsed == kSetsPerPool * descriptorPools.size())
            descriptorPools.push_back(vulkan.device.createDescriptorPool({.maxSets = kSetsPerPool,
                                                                          .poolSizeCount = kPoolSizes.size(),
                                                                          .pPoolSizes = kPoolSizes.data()}));
        return (*vulkan.device)
            .allocateDescriptorSets({.descriptorPool = *descriptorPools[setsUsed++ / kSetsPerPool],
                                     .descriptorSetCount = 1,
                                     .pSetLayouts = &*layout.set},
                                    *vulkan.device.getDispatcher())
            .front();
    });
}

Commands::Commands(const Device& device, Queue queue)
    : device_(device), queue_(queue), handles_(guarded("creating a command buffer", [&] {
          return device.handles().make<Handles>(device.handles(), queue);
      })) {}

void Commands::startBuffer(VkCommandBuffer applications) {
    requireAnswering(device_);
    guarded("recording", [&] {
        handles_->pool.reset();
        if (!applications)
            handles_->own.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
    });
    for (const vk::raii::DescriptorPool& pool : handles_->descriptorPools)
        pool.reset();
    handles_->setsUsed = 0;
    continueIn(applications ? applications : static_cast<VkCommandBuffer>(*handles_->own));
}

void Commands::begin(VkCommandBuffer applications) {
    startBuffer(applications);
    timestampCount_ = 0;
    firstSubmitted_.reset();
    if (hasTimestamps())
        handles_->recording->resetQueryPool(*handles_->timestamps, 0, kMaxTimestamps);
}

void Commands::continueIn(VkCommandBuffer applications) {
    handles_->recording.emplace(
        vk::raii::CommandBuffer(device_.handles().device, applications, VK_NULL_HANDLE), true);
    barrier(Work::any, Work::any);
}

void Commands::bindUniforms(Location at, std::uint64_t bytes) {
    const Layout& layout = device_.handles().uniformLayout;
    const vk::DescriptorBufferInfo block{
        .buffer = *at.buffer.handles().buffer, .offset = at.offset, .range = bytes};
    const vk::DescriptorSet set = handles_->newSet(layout);
    device_.handles().device.updateDescriptorSets(
        vk::WriteDescriptorSet{.dstSet = set,
                               .descriptorCount = 1,
                               .descriptorType = vk::DescriptorType::eUniformBuffer,
                               .pBufferInfo = &block},
        {});
    handles_->recording->bindDescriptorSets(vk::PipelineBindPoint::eCompute, *layout.pipeline, 0, set, {});
    push(std::uint32_t{0});
}

void Commands::copy(Location from, Location to, std::uint64_t bytes) {
    handles_->recording->copyBuffer(
        *from.buffer.handles().buffer, *to.buffer.handles().buffer,
        vk::BufferCopy{.srcOffset = from.offset, .dstOffset = to.offset, .size = bytes});
}

void Commands::copy(const Buffer& from, const Buffer& to, std::span<const CopyRegion> regions) {
    std::vector<vk::BufferCopy> copies;
    for (const CopyRegion& region : regions)
        copies.push_back({.srcOffset = region.from, .dstOffset = region.to, .size = region.bytes});
    handles_->recording->copyBuffer(*from.handles().buffer, *to.handles().buffer, copies);
}

void Commands::upload(const Buffer& staged, const Buffer& to, std::uint64_t bytes) {
    if (bytes > kMaxInlineBytes)
        copy({staged}, {to}, bytes);
    else
        handles_->recording->updateBuffer<std::byte>(
            *to.handles().buffer, 0, {static_cast<std::uint32_t>(bytes), staged.mapped().data()});
}

void Commands::clear(Location at, std::uint64_t bytes) {
    handles_->recording->fillBuffer(*at.buffer.handles().buffer, at.offset, bytes, 0);
}

void Commands::dispatch(const Kernel& kernel, std::uint32_t groupsX, std::uint32_t groupsY) {
    handles_->recording->bindPipeline(vk::PipelineBindPoint::eCompute, *kernel.pipeline);
    handles_->recording->dispatch(groupsX, groupsY, 1);
}

void Commands::dispatchIndirect(const Kernel& kernel, Location groupCounts) {
    handles_->recording->bindPipeline(vk::PipelineBindPoint::eCompute, *kernel.pipeline);
    handles_->recording->dispatchIndirect(*groupCounts.buffer.handles().buffer, groupCounts.offset);
}

void Commands::dispatchFrom(const Kernel& kernel, std::uint32_t first, std::uint32_t groupsX,
                            std::uint32_t groupsY) {
    push(first);
    dispatch(kernel, groupsX, groupsY);
    push(std::uint32_t{0});
}

void Commands::barrier(Work before, Work after) {
    memoryBarrier(*handles_->recording, stagesOf(before), stagesOf(after), accessesOf(after, before));
}

void Commands::timestamp() {
    assert(timestampCount_ < kMaxTimestamps);
    if (hasTimestamps())
        handles_->recording->writeTimestamp2(Stage::eAllCommands, *handles_->timestamps, timestampCount_);
    ++timestampCount_;
}

bool Commands::hasTimestamps() const {
    return static_cast<bool>(*handles_->timestamps);
}

void Commands::submit() {
    memoryBarrier(*handles_->recording, Stage::eTransfer, Stage::eHost, Access::eHostRead);
    if (**handles_->recording != *handles_->own)
        return;
    requireAnswering(device_);
    Device::Handles& vulkan = device_.handles();
    if (!firstSubmitted_)
        firstSubmitted_ = std::chrono::steady_clock::now();
    notingLoss(device_, "submitting commands", [&] {
        handles_->own.end();
        const std::scoped_lock lock(vulkan.queueMutex);
        vulkan.queues[static_cast<std::size_t>(queue_)].submit(
            vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &*handles_->own}, *handles_->done);
    });
}

void Commands::waitForFence() {
    Device::Handles& vulkan = device_.handles();
    const std::chrono::nanoseconds patience = patienceWith(device_);
    const auto start = std::chrono::steady_clock::now();
    const auto isBrief = [&] { return std::chrono::steady_clock::now() - start < kLongestPoll; };
    notingLoss(device_, "running commands", [&] {
        // A software driver needs the core.
        if (wasBrief_ && !device_.traits().isSoftware)
            while (handles_->done.getStatus() == vk::Result::eNotReady && isBrief())
                std::this_thread::yield();
        if (vulkan.device.waitForFences(*handles_->done, true, patience.count()) == vk::Result::eTimeout)
            vulkan.hasTimedOut = true;
        requireAnswering(device_);
        vulkan.device.resetFences(*handles_->done);
    });
    wasBrief_ = isBrief();
}

std::vector<double> Commands::wait() {
    waitForFence();
    return takeResults();
}

void Commands::flush() {
    assert(**handles_->recording == *handles_->own);
    submit();
    waitForFence();
    startBuffer(nullptr);
}

std::vector<double> Commands::takeResults() {
    kept_.clear();
    std::vector<double> milliseconds(timestampCount_);
    if (timestampCount_ == 0)
        return milliseconds;
    if (!hasTimestamps()) {
        if (firstSubmitted_)
            milliseconds.back() =
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - *firstSubmitted_)
                    .count();
        return milliseconds;
    }
    notingLoss(device_, "reading timestamps", [&] {
        const auto [result, ticks] = handles_->timestamps.getResults<std::uint64_t>(
            0, timestampCount_, timestampCount_ * sizeof(std::uint64_t), sizeof(std::uint64_t),
            vk::QueryResultFlagBits::e64);
        for (std::uint32_t i = 0; i < timestampCount_; ++i)
            milliseconds[i] = static_cast<double>((ticks[i] - ticks[0]) & handles_->tickMask) *
                              handles_->millisecondsPerTick;
    });
    return milliseconds;
}

} // namespace stipple::gpu
