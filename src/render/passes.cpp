#include "render/passes.hpp"

#include "spirv/bin.hpp"
#include "spirv/blend.hpp"
#include "spirv/compact.hpp"
#include "spirv/cull.hpp"
#include "spirv/grant.hpp"
#include "spirv/node_visibility.hpp"
#include "spirv/pick.hpp"
#include "spirv/plan.hpp"
#include "spirv/predict.hpp"
#include "spirv/project.hpp"
#include "spirv/pyramid.hpp"
#include "spirv/scatter.hpp"
#include "spirv/sift.hpp"
#include "spirv/solve.hpp"
#include "spirv/sort.hpp"
#include "spirv/split.hpp"
#include "spirv/survey.hpp"

#include <stipple/camera.hpp>

namespace stipple::inline render {
namespace {

using namespace shader;

constexpr uint kThreads = 256;
constexpr uint kSolverRounds = 3;
constexpr uint kAnyFlags = ~0U;

/// A window of bins must hold a whole row.
constexpr uint kMostBinsInRow = kMaxImageSide / Tuning{}.binWidth;

uint groupsFor(uint items, uint groupSize) {
    return (items + groupSize - 1) / groupSize;
}

/// The passes that flags slow down are compiled without those that few frames have, and for one filter.
uint possibleFlagsOf(const Frame& frame) {
    constexpr uint kRare = kOrthographic | kBlendLinear | kReinhard | kAces | kKeepCaptureTones | kRoomTint |
                           kTintLevels | kTintTiers | kTintResidency | kTintOverdraw | kNoSaturationStop |
                           kCullOccluded | kCrop;
    return (frame.flags & kRare) != 0 ? kAnyFlags : ~kRare & (frame.flags | ~kAutoFilter);
}

/// `own` are the pass's own specialisation constants. A pass that does not depend on the tuning takes the
/// default one, and so is compiled once.
gpu::Shader shaderOf(const Tuning& tuning, std::span<const uint> code, uint threads,
                     std::initializer_list<uint> own = {}, uint possibleFlags = kAnyFlags) {
    gpu::Shader shader{
        code,
        {threads, tuning.binWidth, tuning.binHeight, tuning.cellWidth, tuning.cellHeight, possibleFlags}};
    shader.constants.insert(shader.constants.end(), own);
    return shader;
}

uint binsOf(const Frame& frame) {
    return frame.eyeCount * frame.binCount.x * frame.binCount.y;
}

void addListing(std::vector<Pass>& passes, const Tuning& tuning, const Frame& frame, const Formats& formats) {
    const uint culling = frame.flags & kCullHidden;
    if (culling != 0)
        passes.push_back({.name = "sift",
                          .shader = shaderOf({}, spirv::sift, kSiftGroupSize),
                          .groups = groupsFor(frame.groupCapacity, kSiftGroupSize),
                          .then = Pass::enqueues});
    // A smaller window lets more workgroups run at a time, unless culling takes the registers for them.
    const uint window = (culling != 0 ? 2 : 1) * kMostBinsInRow;
    passes.push_back({.name = "project",
                      .shader = shaderOf(tuning, spirv::project, kGroupSplats,
                                         {frame.eyeCount, window, formats.some, formats.every & formats.some},
                                         possibleFlagsOf(frame) & (frame.flags | ~(kCullHidden | kMotion))),
                      .queue = kGroupQueue,
                      .then = Pass::enqueues});
    passes.push_back({.name = "plan",
                      .shader = shaderOf(tuning, spirv::plan, kPlanGroupSize,
                                         {tuning.leastListClass, tuning.greatestListClass}),
                      .groups = groupsFor(binsOf(frame), kPlanGroupSize),
                      .then = Pass::enqueues});
    passes.push_back({.name = "bin",
                      .shader = shaderOf(tuning, spirv::bin, kGroupSplats, {1, 2 * kMostBinsInRow}, culling),
                      .queue = kBandQueue,
                      .then = Pass::overlaps});
    passes.push_back({.name = "bin",
                      .shader = shaderOf(tuning, spirv::bin, kGroupSplats / 2, {0, kMostBinsInRow}, culling),
                      .queue = kEyeGroupQueue});
}

/// Short lists are sorted while long ones are split.
void addSorting(std::vector<Pass>& passes, const Tuning& tuning, const Frame& frame) {
    const uint longestList = frame.groupCapacity * kGroupSplats + kSparePairs;
    const bool mayBeLong = longestList > kShortestClassPairs << tuning.greatestListClass;
    if (longestList >= kVastPairs)
        passes.push_back(
            {.name = "sort",
             .shader = shaderOf({}, spirv::split, tuning.splitThreads, {1, tuning.vastBucketBits}),
             .queue = kListQueue + kLongClass + 1,
             .then = Pass::overlaps});
    if (mayBeLong)
        passes.push_back({.name = "sort",
                          .shader = shaderOf({}, spirv::split, kThreads, {0}),
                          .queue = kListQueue + kLongClass,
                          .then = Pass::overlaps});
    for (uint listClass = tuning.greatestListClass + 1; listClass-- > tuning.leastListClass;)
        passes.push_back(
            {.name = "sort",
             .shader = shaderOf({}, spirv::sort, (kShortestClassPairs << listClass) / kPairsPerSortThread,
                                {listClass}),
             .queue = kListQueue + listClass,
             .then = listClass > tuning.leastListClass ? Pass::overlaps : Pass::ends});
    if (mayBeLong)
        passes.push_back(
            {.name = "sort",
             .shader = shaderOf({}, spirv::sort, kBatchPairs / kPairsPerSortThread, {kLongClass}),
             .queue = kBatchQueue});
}

void addBlending(std::vector<Pass>& passes, const Tuning& tuning, const Frame& frame) {
    const uint flags = possibleFlagsOf(frame);
    const uint counts = (frame.flags & kTallySamples) != 0;
    const uint depth = frame.depth != 0;
    const uint surface = (frame.flags & (kWeighVisibility | kTellNodeVisibility)) != 0;
    const uint backdrop = frame.backdrop != 0;
    const uint slopes = (frame.flags & kAutoFilter) != 0;
    const uint caps = frame.maxBlends != 0;
    // Counting samples needs an explicit test of whether each is too faint.
    const uint underflows = tuning.cutByUnderflow && !counts && !caps;
    passes.push_back({.name = "blend",
                      .shader = shaderOf(tuning, spirv::blend, kTileCells,
                                         {depth, surface, counts, backdrop, slopes, frame.occluders != 0,
                                          caps, underflows, tuning.tileIsOneSubgroup},
                                         flags),
                      .queue = kTileQueue,
                      .then = (frame.flags & kCullHidden) != 0 ? Pass::enqueues : Pass::ends});
}

void addSweep(std::vector<Pass>& passes, const Tuning& tuning, const Frame& frame, const Formats& formats) {
    addListing(passes, tuning, frame, formats);
    addSorting(passes, tuning, frame);
    addBlending(passes, tuning, frame);
}

} // namespace

std::vector<Pass> choosingPasses(const Frame& frame) {
    const auto shader = [&](std::span<const uint> code, uint own = 0) {
        return shaderOf({}, code, kThreads, {own});
    };
    const bool solves = (frame.flags & kChooseDetail) != 0;
    const uint cullGroups = groupsFor(frame.candidateCount, kCullGroupSize);
    std::vector<Pass> passes;
    if ((frame.flags & kCullOccluded) != 0)
        passes.push_back({.name = "pyramid",
                          .shader = shader(spirv::pyramid),
                          .groups = groupsFor(frame.eyeCount * frame.pyramidTiles, kThreads)});
    passes.push_back({.name = "cull", .shader = shader(spirv::cull, solves), .groups = cullGroups});
    if (!solves)
        return passes;
    for (uint round = 0; round < kSolverRounds; ++round)
        passes.push_back({.name = "solve",
                          .shader = shader(spirv::solve, round),
                          .groups = std::max(groupsFor(frame.candidateCount, kSolveGroupChunks), 1U)});
    passes.push_back({.name = "solve", .shader = shader(spirv::grant), .groups = cullGroups});
    return passes;
}

std::vector<Pass> drawingPasses(const Tuning& tuning, const Frame& frame, const Formats& formats) {
    const bool hides = (frame.flags & kCullHidden) != 0;
    std::vector<Pass> passes;
    if (hides)
        passes.push_back({.name = "compact",
                          .shader = shaderOf(tuning, spirv::predict, kThreads),
                          .groups = groupsFor(binsOf(frame), kThreads),
                          .then = Pass::overlaps});
    // `compact` also clears the bins' counts, sixteen to a thread at most.
    passes.push_back(
        {.name = "compact",
         .shader = shaderOf(tuning, spirv::compact, kCullGroupSize, {}, hides ? kAnyFlags : ~kCullHidden),
         .groups = groupsFor(std::max(frame.candidateCount, groupsFor(binsOf(frame), 16)), kCullGroupSize),
         .then = Pass::enqueues});

    addSweep(passes, tuning, frame, formats);
    // Visibility is sampled before any repair, so what lies behind a bin that stayed open counts as visible.
    if ((frame.flags & kTellNodeVisibility) != 0) {
        const uint surfaceSamples = frame.eyeCount * tilesOver(frame.imageSize, kSurfaceSpacing);
        passes.push_back(
            {.name = "visibility",
             .shader = shaderOf({}, spirv::node_visibility, kThreads),
             .groups = std::max(groupsFor(frame.candidateCount, kThreads / kNodeVisibilitySamples),
                                groupsFor(surfaceSamples, kThreads))});
    }
    return passes;
}

std::vector<Pass> repairingPasses(const Tuning& tuning, const Frame& frame, const Formats& formats) {
    std::vector<Pass> passes;
    addSweep(passes, tuning, frame, formats);
    for (Pass& pass : passes) {
        pass.queue = pass.queue.value_or(pass.name == "sift" ? kSiftQueue : kPlanQueue);
        pass.name = "repair";
        pass.sweep = 1;
    }
    return passes;
}

Pass pickingPass(const Tuning& tuning) {
    return {.name = "pick", .shader = shaderOf(tuning, spirv::pick, kThreads), .groups = 1};
}

const gpu::Kernel& surveyKernel(gpu::Device& device) {
    return device.kernel({spirv::survey, {64}});
}

const gpu::Kernel& scatterKernel(gpu::Device& device) {
    return device.kernel({spirv::scatter, {64}});
}

std::uint32_t tilesOver(const glm::uvec2& size, std::uint32_t side) {
    const glm::uvec2 tiles = (size + side - 1U) / side;
    return tiles.x * tiles.y;
}

void dispatchRows(gpu::Commands& commands, const gpu::Kernel& kernel, std::uint32_t groups) {
    commands.dispatch(kernel, std::min(groups, kGroupsPerRow), groupsFor(groups, kGroupsPerRow));
}

} // namespace stipple::inline render
