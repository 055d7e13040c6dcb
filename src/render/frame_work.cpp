#include "render/frame_work.hpp"

#include <algorithm>

namespace stipple::inline render {
namespace {

/// To blend a pair is one unit. To count, list, split or sort it is a fraction of that, as is a pixel.
constexpr std::uint64_t kListedPairsPerUnit = 4;
constexpr std::uint64_t kPixelsPerUnit = 32;

/// Vulkan promises no more workgroups along y.
constexpr std::uint64_t kMostRows = 65535;

std::uint64_t dividedUp(std::uint64_t value, std::uint64_t divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}

std::uint64_t projectingWork(const shader::Frame& frame, std::uint64_t groups) {
    return groups * shader::kGroupSplats * frame.eyeCount;
}

std::uint64_t blendingWork(const shader::Frame& frame, std::uint64_t pairs) {
    const std::uint64_t pixels = std::uint64_t{frame.eyeCount} * frame.imageSize.x * frame.imageSize.y;
    return pairs + (frame.sweep == 0 ? pixels / kPixelsPerUnit : 0);
}

std::uint64_t passWork(std::uint32_t queue, const shader::Frame& frame,
                       std::span<const shader::Queue> queues) {
    // The pairs are not known until `project` has counted them.
    if (queue == shader::kGroupQueue)
        return projectingWork(frame, queues[queue].count) + frame.pairCapacity / kListedPairsPerUnit;
    const std::uint64_t pairs = queues[shader::kPairQueue].count;
    return queue == shader::kTileQueue ? blendingWork(frame, pairs) : pairs / kListedPairsPerUnit;
}

} // namespace

std::uint64_t mostWorkOf(const shader::Frame& frame) {
    return projectingWork(frame, frame.groupCapacity) + blendingWork(frame, frame.pairCapacity);
}

std::uint64_t workDoneIn(const shader::Frame& frame, std::span<const shader::Queue> queues) {
    return projectingWork(frame, queues[shader::kGroupQueue].count) +
           blendingWork(frame, queues[shader::kPairQueue].count);
}

bool isHeavy(const Pass& pass) {
    return pass.queue && pass.queue != shader::kSiftQueue && pass.queue != shader::kPlanQueue;
}

Slices slicesOf(std::uint32_t queue, const shader::Frame& frame, std::span<const shader::Queue> queues,
                std::uint64_t allowance) {
    const std::uint64_t groups = queues[queue].count;
    if (groups == 0)
        return {};
    const std::uint64_t work = std::max<std::uint64_t>(passWork(queue, frame, queues), 1);
    std::uint64_t sliceGroups = dividedUp(groups, dividedUp(work, allowance));
    // The longest runs come first, so an even share of the tiles may hold most of the pairs.
    if (queue == shader::kTileQueue && work > allowance) {
        const std::uint64_t longestRun = std::min<std::uint64_t>(
            std::max<std::uint64_t>(work / frame.runTarget, frame.minRunLength), frame.maxRunLength);
        sliceGroups = std::min(sliceGroups, dividedUp(allowance, longestRun) * shader::kTilesPerBin);
    }
    const std::uint64_t rowsPerSlice = dividedUp(sliceGroups, shader::kGroupsPerRow);
    const std::uint64_t rowLength =
        std::max(dividedUp(sliceGroups, rowsPerSlice), dividedUp(groups, kMostRows));
    return {.rowLength = static_cast<std::uint32_t>(rowLength),
            .rows = static_cast<std::uint32_t>(dividedUp(groups, rowLength)),
            .rowsPerSlice = static_cast<std::uint32_t>(rowsPerSlice),
            .workPerSlice = std::min(work, allowance)};
}

} // namespace stipple::inline render
