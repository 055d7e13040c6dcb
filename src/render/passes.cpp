#include "render/passes.hpp"

#include "spirv/bin.hpp"
#include "spirv/blend.hpp"
#include "spirv/compact.hpp"
#include "spirv/compose.hpp"
#include "spirv/cull.hpp"
#include "spirv/plan.hpp"
#include "spirv/project.hpp"
#include "spirv/sort.hpp"
#include "spirv/split.hpp"

namespace stipple {

std::vector<Pass> passesFor(gpu::Device& device, const Tuning& tuning, const shader::Frame& frame,
                            bool depth) {
    using namespace shader;
    const auto kernel = [&](std::span<const std::uint32_t> code, std::uint32_t threads,
                            bool writesDepth = false) {
        return &device.kernel(code, {threads, tuning.binWidth, tuning.binHeight, tuning.cellWidth,
                                     tuning.cellHeight, writesDepth});
    };
    const std::uint32_t cells = tuning.binWidth / tuning.cellWidth * (tuning.binHeight / tuning.cellHeight);
    const std::uint32_t cullGroups = (frame.chunkCount + kCullGroupSize - 1) / kCullGroupSize;
    const std::uint32_t planGroups =
        (frame.binCount.x * frame.binCount.y + kPlanGroupSize - 1) / kPlanGroupSize;
    return {
        {.name = "cull", .kernel = kernel(spirv::cull, kCullGroupSize), .groups = cullGroups},
        {.name = "compact",
         .kernel = kernel(spirv::compact, kCullGroupSize),
         .groups = cullGroups,
         .enqueues = true},
        {.name = "project", .kernel = kernel(spirv::project, kChunkSplats), .queue = kChunkQueue},
        {.name = "plan",
         .kernel = kernel(spirv::plan, kPlanGroupSize),
         .groups = planGroups,
         .enqueues = true},
        {.name = "bin", .kernel = kernel(spirv::bin, kChunkSplats), .queue = kChunkQueue},
        {.name = "split",
         .kernel = kernel(spirv::split, tuning.splitThreads),
         .queue = kLongListQueue,
         .enqueues = true},
        {.name = "sort", .kernel = kernel(spirv::sort, 256), .queue = kBatchQueue},
        {.name = "blend", .kernel = kernel(spirv::blend, cells, depth), .queue = kRunQueue},
        {.name = "compose", .kernel = kernel(spirv::compose, 256, depth), .queue = kComposeQueue},
    };
}

} // namespace stipple
