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
        {"cull", kernel(spirv::cull, kCullGroupSize), {}, cullGroups},
        {"compact", kernel(spirv::compact, kCullGroupSize), {}, cullGroups},
        {"project", kernel(spirv::project, kChunkSplats), kChunkQueue},
        {"plan", kernel(spirv::plan, kPlanGroupSize), {}, planGroups},
        {"bin", kernel(spirv::bin, kChunkSplats), kChunkQueue},
        {"split", kernel(spirv::split, tuning.splitThreads), kLongListQueue},
        {"sort", kernel(spirv::sort, 256), kBatchQueue},
        {"blend", kernel(spirv::blend, cells, depth), kRunQueue},
        {"compose", kernel(spirv::compose, 256, depth), kComposeQueue},
    };
}

} // namespace stipple
