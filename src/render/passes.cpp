#include "render/passes.hpp"

#include "spirv/bin.hpp"
#include "spirv/blend.hpp"
#include "spirv/compact.hpp"
#include "spirv/compose.hpp"
#include "spirv/cull.hpp"
#include "spirv/grant.hpp"
#include "spirv/pick.hpp"
#include "spirv/plan.hpp"
#include "spirv/project.hpp"
#include "spirv/pyramid.hpp"
#include "spirv/scatter.hpp"
#include "spirv/solve.hpp"
#include "spirv/sort.hpp"
#include "spirv/split.hpp"
#include "spirv/survey.hpp"

namespace stipple::inline render {
namespace {

using namespace shader;

constexpr uint kThreads = 256;
constexpr uint kSolverRounds = 3;

uint groupsFor(uint items, uint groupSize) {
    return (items + groupSize - 1) / groupSize;
}

/// `own` are the pass's own specialisation constants.
const gpu::Kernel* kernelOf(gpu::Device& device, const Tuning& tuning, std::span<const uint> code,
                            uint threads, std::initializer_list<uint> own = {}) {
    std::vector<uint> constants{threads, tuning.binWidth, tuning.binHeight, tuning.cellWidth,
                                tuning.cellHeight};
    constants.insert(constants.end(), own);
    return &device.kernel(code, constants);
}

} // namespace

std::vector<Pass> choosingPasses(gpu::Device& device, const Frame& frame) {
    // These do not depend on the tuning, and so are compiled once.
    const auto kernel = [&](std::span<const uint> code, uint own = 0) {
        return kernelOf(device, {}, code, kThreads, {own});
    };
    const bool solves = (frame.flags & kChooseDetail) != 0;
    const uint cullGroups = groupsFor(frame.candidateCount, kCullGroupSize);
    std::vector<Pass> passes;
    if ((frame.flags & kCullOccluded) != 0)
        passes.push_back({.name = "pyramid",
                          .kernel = kernel(spirv::pyramid),
                          .groups = groupsFor(frame.eyeCount * frame.pyramidTiles, kThreads)});
    passes.push_back({.name = "cull", .kernel = kernel(spirv::cull, solves), .groups = cullGroups});
    if (!solves)
        return passes;
    for (uint round = 0; round < kSolverRounds; ++round)
        passes.push_back({.name = "solve",
                          .kernel = kernel(spirv::solve, round),
                          .groups = std::max(groupsFor(frame.candidateCount, kSolveGroupChunks), 1U)});
    passes.push_back({.name = "solve", .kernel = kernel(spirv::grant), .groups = cullGroups});
    return passes;
}

std::vector<Pass> drawingPasses(gpu::Device& device, const Tuning& tuning, const Frame& frame) {
    const auto kernel = [&](std::span<const uint> code, uint threads, std::initializer_list<uint> own = {}) {
        return kernelOf(device, tuning, code, threads, own);
    };
    const uint cells = tuning.binWidth / tuning.cellWidth * (tuning.binHeight / tuning.cellHeight);
    const uint counts = (frame.flags & kTallySamples) != 0;
    const uint depth = frame.depth != 0;
    const uint surface = frame.surface != 0;
    const uint backdrop = frame.backdrop != 0;
    const uint slopes = (frame.flags & kAutoFilter) != 0;
    const uint caps = frame.maxBlends != 0;
    // To count samples is to ask of each whether it is too faint.
    const uint underflows = tuning.cutByUnderflow && !counts && !caps;
    return {
        {.name = "compact",
         .kernel = kernelOf(device, {}, spirv::compact, kCullGroupSize),
         .groups = groupsFor(frame.candidateCount, kCullGroupSize),
         .enqueues = true},
        {.name = "project",
         .kernel = kernel(spirv::project, kGroupSplats, {frame.eyeCount}),
         .queue = kGroupQueue},
        {.name = "plan",
         .kernel = kernel(spirv::plan, kPlanGroupSize),
         .groups = groupsFor(frame.eyeCount * frame.binCount.x * frame.binCount.y, kPlanGroupSize),
         .enqueues = true},
        {.name = "bin", .kernel = kernel(spirv::bin, kGroupSplats), .queue = kEyeGroupQueue},
        {.name = "split",
         .kernel = kernel(spirv::split, tuning.splitThreads),
         .queue = kLongListQueue,
         .enqueues = true},
        {.name = "sort", .kernel = kernel(spirv::sort, kThreads), .queue = kBatchQueue},
        {.name = "blend",
         .kernel = kernel(spirv::blend, cells,
                          {depth, surface, counts, backdrop, slopes, frame.occluders != 0, caps, underflows}),
         .queue = kRunQueue},
        {.name = "compose",
         .kernel = kernel(spirv::compose, kThreads, {depth, surface, counts, backdrop, slopes}),
         .queue = kComposeQueue},
    };
}

Pass pickingPass(gpu::Device& device, const Tuning& tuning) {
    return {.name = "pick", .kernel = kernelOf(device, tuning, spirv::pick, kThreads), .groups = 1};
}

const gpu::Kernel& surveyKernel(gpu::Device& device) {
    return device.kernel(spirv::survey, {64});
}

const gpu::Kernel& scatterKernel(gpu::Device& device) {
    return device.kernel(spirv::scatter, {64});
}

void dispatchRows(gpu::Commands& commands, const gpu::Kernel& kernel, std::uint32_t groups) {
    commands.dispatch(kernel, std::min(groups, kGroupsPerRow), groupsFor(groups, kGroupsPerRow));
}

} // namespace stipple::inline render
