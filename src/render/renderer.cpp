#include "render/renderer.hpp"

#include "render/frame_setup.hpp"

#include <algorithm>

namespace stipple {
namespace {

using shader::Frame;
using Work = gpu::Commands::Work;

/// The first attempt that overflows learns how many splats are in view, and the second how many pairs.
/// Further ones trade budget for pairs under a tight ceiling.
constexpr int kMaxAttempts = 6;

std::uint32_t tilesOver(const glm::uvec2& size, std::uint32_t side) {
    const glm::uvec2 tiles = (size + side - 1U) / side;
    return tiles.x * tiles.y;
}

void layOutPyramid(Frame& frame) {
    static_assert(shader::kPyramidTile << (shader::kPyramidStoreys - 1) == kMaxImageSide);
    for (int storey = 0; storey < static_cast<int>(shader::kPyramidStoreys); ++storey) {
        frame.storeyStarts[storey / 4][storey % 4] = frame.pyramidTiles;
        frame.pyramidTiles += tilesOver(frame.imageSize, shader::kPyramidTile << storey);
    }
}

std::uint64_t budgetFor(const FrameRequest& request) {
    return request.options.debug.noBudget ? UINT64_MAX : request.budget;
}

/// The budget, lowered to `splats` and raised to those that are never cut.
std::uint64_t capacityFor(std::uint64_t budget, std::uint64_t splats, const SceneTotals& totals) {
    return std::max(std::min(budget, splats), totals.unbudgetedSplats);
}

FrameShape shapeOf(const Frame& frame, const FrameRequest& request, const SceneTotals& totals) {
    const ViewOptions& options = request.options;
    const std::uint64_t budget = budgetFor(request);
    const bool solves =
        totals.splats > totals.unbudgetedSplats &&
        (options.detail.quality != Quality::full || options.debug.levelMode == LevelMode::coarseOnly);
    const bool needsSurface = solves && budget < totals.splats && options.detail.rule == BudgetRule::error &&
                              !options.debug.noVisibility;
    // A chunk that fades draws two of its levels.
    const std::uint64_t mostSplats = totals.splats + (solves ? totals.coarseSplats : 0);
    return {{totals.instances, totals.spans, totals.chunks, capacityFor(budget, mostSplats, totals)},
            {.budget = budget,
             .eyes = frame.eyeCount,
             .bins = std::uint64_t{frame.binCount.x} * frame.binCount.y,
             .pyramidTiles = frame.pyramidTiles,
             .surfaceSamples = needsSurface ? tilesOver(frame.imageSize, shader::kSurfaceSpacing) : 0,
             .depth = options.keepDepth,
             .solves = solves,
             .pages = totals.pagedSplats > 0},
            solves || totals.pagedSplats == 0 ? UINT64_MAX : totals.splats - totals.pagedSplats};
}

void addStages(FrameStats& stats, const std::vector<Pass>& passes, const std::vector<double>& times) {
    for (std::size_t i = 0; i < passes.size(); ++i) {
        if (stats.stages.empty() || stats.stages.back().name != passes[i].name)
            stats.stages.push_back({std::string(passes[i].name)});
        stats.stages.back().gpuMs += times[i + 1] - times[i];
    }
}

} // namespace

Renderer::Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning)
    : device_(device), ledger_(ledger), tuning_(tuning), candidates_(device),
      workingSet_(device, ledger, tuning), history_(device, ledger), pictures_(device), commands_(device),
      headerCharge_(ledger.charge(Account::views, sizeof(Header), "a view")),
      header_(device, sizeof(Header), gpu::Memory::device),
      stagedHeader_(device, sizeof(Header), gpu::Memory::host) {
    new (stagedHeader_.mapped().data()) Header{};
}

Renderer::Header& Renderer::header() const {
    return *reinterpret_cast<Header*>(stagedHeader_.mapped().data());
}

void Renderer::gather(const FrameRequest& request) {
    candidates_.gather(request.placements, request.eyes, !request.options.debug.noChunkCull);
}

Frame Renderer::describe(const FrameRequest& request) const {
    Frame frame{};
    describeView(frame, request.eyes, request.options);
    const glm::uvec2 binSize(tuning_.binWidth, tuning_.binHeight);
    frame.binCount = (frame.imageSize + binSize - 1U) / binSize;
    if ((frame.flags & shader::kCullOccluded) != 0)
        layOutPyramid(frame);
    return frame;
}

std::uint64_t Renderer::growthFor(const FrameRequest& request) const {
    const FrameShape shape = shapeOf(describe(request), request, candidates_.totals());
    return workingSet_.growthFor(shape) +
           (shape.layout.solves ? history_.growthFor(candidates_.totals().histories) : 0);
}

Wishlist Renderer::wishlist() const {
    Wishlist wishlist = candidates_.wishlist();
    if (!wishlist.runs.empty()) {
        const auto* const demands = reinterpret_cast<const std::uint32_t*>(stagedDemands_.mapped().data());
        wishlist.demands.assign(demands, demands + candidates_.chunkCount());
    }
    return wishlist;
}

Frame Renderer::prepare(const FrameRequest& request, Sequel sequel) {
    Frame frame = describe(request);
    frame.spanCount = candidates_.spanCount();
    frame.candidateCount = candidates_.chunkCount();
    frame.queues = header_.address() + offsetof(Header, queues);
    frame.tallies = header_.address() + offsetof(Header, tallies);
    pictures_.prepare(frame, request.eyes, request.options);

    const FrameShape shape = shapeOf(frame, request, candidates_.totals());
    if (shape.layout.solves)
        history_.reserve(candidates_.totals().histories, commands_);
    workingSet_.leaveFree(request.bytesToLeave);
    workingSet_.prepare(shape);
    workingSet_.describe(frame);
    if (const std::uint64_t bytes = workingSet_.buffer(&Frame::demands).size(); bytes > stagedDemands_.size())
        stagedDemands_ = gpu::Buffer(device_, bytes, gpu::Memory::host);
    frame.flags |= shape.layout.pages ? shader::kTellDemands : 0;
    if (!shape.layout.solves) {
        history_.forget();
        return frame;
    }

    frame.flags |= shader::kChooseDetail | (frame.surface != 0 ? shader::kWeighVisibility : 0);
    frame.budget = static_cast<std::uint32_t>(std::min(shape.counts.slots, workingSet_.capacity().slots));
    History::Circumstances now{{}, request.sceneRevision, request.options.detail, request.options.debug};
    for (const Eye& eye : request.eyes)
        now.cameras.push_back(eye.camera);
    history_.advance(frame, std::move(now), midpointOf(request.eyes), sequel);
    return frame;
}

void Renderer::recordInputs(const Frame& frame) {
    if (frame.spanCount > 0) {
        commands_.copy({candidates_.stagedInstances()}, {workingSet_.buffer(&Frame::instances)},
                       candidates_.instanceCount() * sizeof(shader::Instance));
        commands_.copy({candidates_.stagedSpans()}, {workingSet_.buffer(&Frame::spans)},
                       frame.spanCount * sizeof(shader::Span));
    }
    pictures_.uploadOccluders(commands_);
    if (const gpu::Buffer& pyramid = workingSet_.buffer(&Frame::pyramid); pyramid.size() > 0)
        commands_.clear({pyramid}, pyramid.size());
}

void Renderer::recordPasses(const std::vector<Pass>& passes, bool timeStages) {
    commands_.barrier(Work::transfer, Work::indirectCompute);
    for (const Pass& pass : passes) {
        if (pass.queue)
            commands_.dispatchIndirect(
                *pass.kernel, {header_, offsetof(Header, queues) + *pass.queue * sizeof(shader::Queue)});
        else
            dispatchRows(commands_, *pass.kernel, pass.groups);
        const bool isLast = &pass == &passes.back();
        if (timeStages || isLast)
            commands_.timestamp();
        if (!isLast)
            commands_.barrier(Work::compute, pass.enqueues ? Work::indirectCompute : Work::compute);
    }
    commands_.barrier(Work::indirectCompute, Work::transfer);
}

FrameStats Renderer::run(Frame& frame, const FrameRequest& request, bool chooses) {
    workingSet_.describe(frame);
    header().frame = frame;
    header().queues.fill({.groupsZ = 1});
    std::fill_n(header().tallies.begin(), chooses ? shader::kTallyCount : shader::kDrawingTallies, 0);
    std::vector<Pass> passes = chooses ? choosingPasses(device_, frame) : std::vector<Pass>();
    if (!request.isProbe)
        std::ranges::copy(drawingPasses(device_, tuning_, frame), std::back_inserter(passes));

    commands_.begin();
    commands_.timestamp();
    commands_.copy({stagedHeader_}, {header_}, sizeof(Header));
    if (chooses)
        recordInputs(frame);
    const gpu::Buffer& pairsPerBin = workingSet_.buffer(&Frame::pairsPerBin);
    commands_.clear({pairsPerBin}, pairsPerBin.size());
    commands_.bindUniforms(header_, sizeof(Frame));
    recordPasses(passes, request.options.timeStages);
    commands_.copy({header_}, {stagedHeader_}, sizeof(Header));
    if (frame.demands != 0 && frame.candidateCount > 0)
        commands_.copy({workingSet_.buffer(&Frame::demands)}, {stagedDemands_},
                       frame.candidateCount * sizeof(std::uint32_t));
    const auto recorded = std::chrono::steady_clock::now();
    commands_.submit();
    // A software driver may draw the whole frame within the call.
    const auto submitted = device_.traits().isSoftware ? recorded : std::chrono::steady_clock::now();
    const std::vector<double> times = commands_.wait();

    FrameStats stats = statsOf(header().tallies, frame);
    const SceneTotals& totals = candidates_.totals();
    stats.budget.capacity =
        capacityFor(frame.budget > 0 ? frame.budget : budgetFor(request), totals.splats, totals);
    stats.gpuBytes = ledger_.used();
    stats.cpuMs = std::chrono::duration<double, std::milli>(submitted - request.start).count();
    stats.gpuMs = times.back();
    if (request.options.timeStages)
        addStages(stats, passes, times);
    return stats;
}

Load Renderer::wantedLoad() const {
    Load wanted{header().tallies[shader::kWantedSlots], header().tallies[shader::kWantedPairs]};
    // Pairs were counted only for the splats that found room.
    if (const std::uint64_t used = header().tallies[shader::kUsedSlots]; used < wanted.slots)
        wanted.pairs = wanted.pairs * (16 * wanted.slots / std::max<std::uint64_t>(used, 1) + 1) / 16;
    return wanted;
}

FrameStats Renderer::draw(const FrameRequest& request, Sequel sequel) {
    Frame frame = prepare(request, sequel);
    FrameStats stats = run(frame, request, true);
    if (request.isProbe)
        return stats;
    const auto overflows = [&] {
        return stats.overflow > 0 || wantedLoad().pairs > workingSet_.capacity().pairs;
    };
    for (int attempt = 1; attempt < kMaxAttempts && overflows() && workingSet_.grow(wantedLoad());
         ++attempt) {
        // Where the pairs could grow only at the cost of slots, the budget gives way and the chunks choose
        // again. So they do if pages may have gone since.
        const bool choosesAgain = frame.budget > workingSet_.capacity().slots || frame.demands != 0;
        frame.budget =
            static_cast<std::uint32_t>(std::min<std::uint64_t>(frame.budget, workingSet_.capacity().slots));
        const double spentMs = stats.gpuMs;
        stats = run(frame, request, choosesAgain);
        stats.gpuMs += spentMs;
    }
    if (overflows())
        stats.wantedBytes = ledger_.used() - workingSet_.bytesHeld() + workingSet_.bytesFor(wantedLoad());
    pictures_.finish(frame);
    return stats;
}

} // namespace stipple
