#include "render/renderer.hpp"

#include "render/frame_setup.hpp"
#include "render/frame_work.hpp"
#include "select/budget.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace stipple::inline render {
namespace {

using shader::Frame;
using Work = gpu::Commands::Work;

/// The first attempt that overflows learns how many splats are in view, and the second how many pairs.
/// Further ones trade budget for pairs under a tight ceiling.
constexpr int kMaxAttempts = 6;

/// A cut seldom has more chunks than its splats would fill at this many each.
constexpr std::uint64_t kLeastLikelyChunk = 128;

void layOutPyramid(Frame& frame) {
    static_assert(shader::kPyramidTile << (shader::kPyramidMips - 1) == kMaxImageSide);
    for (int mip = 0; mip < static_cast<int>(shader::kPyramidMips); ++mip) {
        frame.mipStarts[mip / 4][mip % 4] = frame.pyramidTiles;
        frame.pyramidTiles += tilesOver(frame.imageSize, shader::kPyramidTile << mip);
    }
}

std::uint64_t budgetFor(const FrameRequest& request) {
    return request.options.debug.noBudget ? UINT64_MAX : request.budget;
}

/// Returns the budget, lowered to `splats` and raised to those that are never cut.
std::uint64_t capacityFor(std::uint64_t budget, std::uint64_t splats, const SceneTotals& totals) {
    return std::max(std::min(budget, splats), totals.unbudgetedSplats);
}

/// Returns whether any chunk has levels and a history of its own, as those of a .untoldgs do. Only those are
/// weighed by what hides them.
bool hasChunkLevels(const SceneTotals& totals) {
    return totals.splats > totals.unbudgetedSplats + totals.nodeSplats;
}

/// Returns whether the solver, if it runs, weighs chunks by what hides them.
bool weighsChunks(const FrameRequest& request, const SceneTotals& totals) {
    return hasChunkLevels(totals) && budgetFor(request) < totals.splats &&
           request.options.detail.rule == BudgetRule::error && !request.options.debug.noVisibility;
}

/// From above little is hidden, so an orthographic view does not cull hidden splats.
bool mayHide(const Frame& frame, const DebugOptions& debug) {
    return !debug.noOcclusionCull && !debug.freezeCulling &&
           (frame.flags & (shader::kOrthographic | shader::kNoSaturationStop)) == 0;
}

FrameShape shapeOf(const Frame& frame, const FrameRequest& request, const SceneTotals& totals) {
    const ViewOptions& options = request.options;
    const std::uint64_t budget = budgetFor(request);
    const bool solves =
        (hasChunkLevels(totals) || totals.treeSplats > 0) &&
        (options.detail.quality != Quality::full || options.debug.levelMode == LevelMode::coarseOnly);
    const bool needsSurface = solves && (weighsChunks(request, totals) || request.mayQueryVisibility);
    // Room is made at once for the largest cut that is likely, so that a moving camera never waits for more.
    const std::uint64_t likelyCut = std::min(
        {totals.treeSplats,
         mostNodeSplatsOf(options.detail, std::uint64_t{frame.imageSize.x} * frame.imageSize.y), budget});
    const std::uint64_t toCome =
        solves && budget != kNoLimit ? likelyCut - std::min(likelyCut, totals.nodeSplats) : 0;
    const std::uint64_t moreChunks = solves && budget != kNoLimit ? likelyCut / kLeastLikelyChunk : 0;
    // A chunk that fades draws two of its levels.
    const std::uint64_t mostSplats = totals.splats + toCome + (solves ? totals.coarseSplats : 0);
    return {{totals.instances, std::max(totals.spans, moreChunks), std::max(totals.chunks, moreChunks),
             capacityFor(budget, mostSplats, totals)},
            {.budget = budget,
             .eyes = frame.eyeCount,
             .bins = std::uint64_t{frame.binCount.x} * frame.binCount.y,
             .pyramidTiles = frame.pyramidTiles,
             .surfaceSamples = needsSurface ? tilesOver(frame.imageSize, shader::kSurfaceSpacing) : 0,
             .depth = options.keepDepth,
             .solves = solves,
             .pages = totals.pagedSplats > 0,
             .hasOccluders = (frame.flags & shader::kCullOccluded) != 0,
             .mayHide = mayHide(frame, options.debug)},
            solves || totals.pagedSplats == 0 ? UINT64_MAX : totals.splats - totals.pagedSplats};
}

void addStages(FrameStats& stats, const std::vector<Pass>& passes, const std::vector<double>& times) {
    auto time = times.begin();
    for (const Pass& pass : passes) {
        if (stats.stages.empty() || stats.stages.back().name != pass.name) {
            stats.stages.push_back({std::string(pass.name), time[1] - time[0]});
            ++time;
        }
    }
}

} // namespace

Renderer::Flight::Flight(const gpu::Device& device)
    : candidates(device), commands(device), stagedHeader(device, sizeof(Header), gpu::Memory::host) {
    new (stagedHeader.mapped().data()) Header{};
}

Renderer::Header& Renderer::Flight::header() const {
    return *reinterpret_cast<Header*>(stagedHeader.mapped().data());
}

Renderer::Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning, std::size_t embeddedFrames)
    : device_(device), ledger_(ledger), tuning_(tuning), isEmbedded_(embeddedFrames > 0),
      workingSet_(device, ledger, tuning), history_(device, ledger), occlusionCulling_(tuning),
      pictures_(device, isEmbedded_), headerCharge_(ledger.charge(Account::views, sizeof(Header), "a view")),
      header_(device, sizeof(Header), gpu::Memory::device) {
    while (flights_.size() < std::max<std::size_t>(embeddedFrames, 1))
        flights_.emplace_back(device);
}

void Renderer::gather(const FrameRequest& request) {
    flight().candidates.gather(request.drawables, camerasOf(request.cullEyes), midpointOf(request.eyes),
                               request.options.time, !request.options.debug.noChunkCull);
}

Frame Renderer::describe(const FrameRequest& request) const {
    Frame frame{.occluders = request.options.debug.noDepthTest ? 0 : request.occluders,
                .backdrop = request.backdrop};
    describeView(frame, request.eyes, request.options);
    frame.depthMap = request.depthMap;
    for (std::size_t eye = 0; eye < request.cullEyes.size(); ++eye)
        frame.cullEyes[eye] = describeCamera(request.cullEyes[eye].camera, midpointOf(request.eyes));
    const glm::uvec2 binSize(tuning_.binWidth, tuning_.binHeight);
    frame.binCount = (frame.imageSize + binSize - 1U) / binSize;
    layOutPyramid(frame);
    return frame;
}

FrameShape Renderer::shapeFor(const Frame& frame, const FrameRequest& request) const {
    FrameShape shape = shapeOf(frame, request, flight().candidates.totals());
    shape.layout.isFinal = isEmbedded_;
    shape.expected = expected_;
    return shape;
}

std::uint64_t Renderer::growthFor(const FrameRequest& request) const {
    const FrameShape shape = shapeFor(describe(request), request);
    return workingSet_.growthFor(shape) +
           (shape.layout.solves ? history_.growthFor(flight().candidates.totals().histories) : 0);
}

void Renderer::addRequests(ViewRequests& requests) const {
    const ViewRequests& paged = flight().candidates.requests();
    requests.assets.insert(paged.assets.begin(), paged.assets.end());
    requests.chunks = paged.chunks;
    if (!requests.chunks.runs.empty()) {
        const auto* const demands =
            reinterpret_cast<const std::uint32_t*>(flight().stagedDemands.mapped().data());
        requests.chunks.demands.assign(demands, demands + flight().candidates.chunkCount());
    }
}

std::optional<Visibility> Renderer::visibility() const {
    const Flight& own = flight();
    const Frame& frame = own.header().frame;
    if ((frame.flags & shader::kTellNodeVisibility) == 0)
        return std::nullopt;
    const auto* const sums = reinterpret_cast<const glm::uvec2*>(own.stagedVisibility.mapped().data());
    Visibility found;
    for (std::uint32_t span = 0; span < own.candidates.spanCount(); ++span)
        if (const glm::vec2 sum = sums[span]; sum.y > 0)
            found.nodes.push_back({own.candidates.nodeOf(span), sum.x / shader::kFullLight / sum.y});
    // Splats behind an occluder or outside a crop are in the cut and cover nothing, so the count would be too
    // low for it.
    if (frame.occluders == 0 && (frame.flags & shader::kCrop) == 0)
        found.coveredPixels = own.header().tallies[shader::kCoveredSamples] * shader::kSurfaceSpacing *
                              shader::kSurfaceSpacing / frame.eyeCount;
    return found;
}

Frame Renderer::prepare(const FrameRequest& request) {
    Flight& own = flight();
    Frame frame = describe(request);
    frame.spanCount = own.candidates.spanCount();
    frame.candidateCount = own.candidates.chunkCount();
    frame.queues = header_.address() + offsetof(Header, queues);
    frame.otherQueues = frame.queues + sizeof(Queues);
    frame.tallies = header_.address() + offsetof(Header, tallies);
    pictures_.prepare(frame, request.eyes, request.options);
    own.cameras = camerasOf(request.eyes);

    const FrameShape shape = shapeFor(frame, request);
    if (shape.layout.solves)
        history_.reserve(own.candidates.totals().histories);
    workingSet_.leaveFree(request.bytesToLeave);
    workingSet_.prepare(shape);
    workingSet_.regain(std::exchange(lastLoad_, {}));
    workingSet_.describe(frame);
    frame.flags |= drawsClips() ? shader::kMotion : 0;
    frame.flags |= shape.layout.pages ? shader::kTellDemands : 0;
    frame.flags |= request.queriesVisibility && !request.isProbe && frame.nodeVisibility != 0
                       ? shader::kTellNodeVisibility
                       : 0;
    // Nodes are cut only if there are too many, so a cut that fits spares the frame the solver.
    const SceneTotals& totals = own.candidates.totals();
    const std::uint64_t budget = std::min(shape.counts.slots, workingSet_.capacity().slots);
    if (!shape.layout.solves || (!hasChunkLevels(totals) && totals.splats <= budget)) {
        history_.forget();
        return frame;
    }

    frame.flags |= shader::kChooseDetail | (weighsChunks(request, totals) ? shader::kWeighVisibility : 0);
    frame.budget = static_cast<std::uint32_t>(budget);
    history_.advance(frame,
                     {own.cameras, request.sceneRevision, request.options.detail, request.options.debug},
                     midpointOf(request.eyes), request.continuity);
    return frame;
}

void Renderer::clear(WorkingSet::Field field) {
    const gpu::Buffer& array = workingSet_.buffer(field);
    flight().commands.clear({array}, array.size());
}

void Renderer::readBack(WorkingSet::Field field, gpu::Buffer& staged, std::uint64_t bytes) {
    const gpu::Buffer& array = workingSet_.buffer(field);
    if (array.size() > staged.size())
        staged = gpu::Buffer(device_, array.size(), gpu::Memory::host);
    if (bytes > 0)
        flight().commands.copy({array}, {staged}, bytes);
}

void Renderer::recordInputs(const Frame& frame) {
    const Candidates& candidates = flight().candidates;
    gpu::Commands& commands = flight().commands;
    if (frame.spanCount > 0) {
        commands.upload(candidates.stagedInstances(), workingSet_.buffer(&Frame::instances),
                        candidates.instanceCount() * sizeof(shader::Instance));
        commands.upload(candidates.stagedSpans(), workingSet_.buffer(&Frame::spans),
                        frame.spanCount * sizeof(shader::Span));
    }
    history_.record(commands);
    pictures_.record(commands);
    if (frame.pyramid != 0)
        clear(&Frame::pyramid);
}

void Renderer::bindSweep(std::uint32_t sweep) {
    flight().commands.bindUniforms({header_, sweep * offsetof(Header, repair)}, sizeof(Frame));
}

void Renderer::readHeaderBack() {
    flight().commands.barrier(Work::indirectCompute, Work::transfer);
    flight().commands.copy({header_}, {flight().stagedHeader}, sizeof(Header));
}

/// Even a light pass takes its size from the host, so that an empty one ends no submission.
void Renderer::recordSliced(const Pass& pass, const gpu::Kernel& kernel, Submission& submission) {
    Flight& own = flight();
    const auto flush = [&] {
        readHeaderBack();
        own.commands.flush();
        bindSweep(pass.sweep);
        submission = {.allowance = submission.allowance, .isEmpty = true, .areQueuesKnown = true};
    };
    if (pass.queue && !submission.areQueuesKnown)
        flush();
    const Header& header = own.header();
    const Queues& queues = header.queues[pass.sweep];
    if (pass.queue && isHeavy(pass)) {
        const Slices slices = slicesOf(*pass.queue, pass.sweep == 0 ? header.frame : header.repair, queues,
                                       submission.allowance);
        for (std::uint32_t row = 0; row < slices.rows; row += slices.rowsPerSlice) {
            if (submission.work + slices.workPerSlice > submission.allowance)
                flush();
            own.commands.dispatchFrom(kernel, row * slices.rowLength, slices.rowLength,
                                      std::min(slices.rowsPerSlice, slices.rows - row));
            submission.work += slices.workPerSlice;
            submission.isEmpty = false;
        }
    } else if (const std::uint32_t groups =
                   pass.queue ? queues[*pass.queue].groupsX * queues[*pass.queue].groupsY : pass.groups;
               groups > 0) {
        dispatchRows(own.commands, kernel, groups);
        submission.isEmpty = false;
    }
    if (pass.then == Pass::enqueues && !submission.isEmpty)
        submission.areQueuesKnown = false;
}

void Renderer::recordPasses(const std::vector<Pass>& passes, bool timeStages,
                            std::optional<Submission> sliced) {
    gpu::Commands& commands = flight().commands;
    commands.barrier(Work::transfer, Work::compute);
    std::vector<gpu::Shader> shaders;
    for (const Pass& pass : passes)
        shaders.push_back(pass.shader);
    const std::vector<const gpu::Kernel*> kernels = device_.kernels(shaders);
    std::optional<std::uint32_t> boundSweep;
    bool haveQueuesGrown = false;
    for (const Pass& pass : passes) {
        const gpu::Kernel& kernel = *kernels[&pass - passes.data()];
        if (std::exchange(boundSweep, pass.sweep) != pass.sweep)
            bindSweep(pass.sweep);
        if (sliced)
            recordSliced(pass, kernel, *sliced);
        else if (pass.queue)
            commands.dispatchIndirect(kernel,
                                      {header_, offsetof(Header, queues) + pass.sweep * sizeof(Queues) +
                                                    *pass.queue * sizeof(shader::Queue)});
        else
            dispatchRows(commands, kernel, pass.groups);
        if (pass.then == Pass::overlaps)
            continue;
        const bool isLast = &pass == &passes.back();
        if (isLast || (timeStages && std::next(&pass)->name != pass.name))
            commands.timestamp();
        if (isLast)
            break;
        haveQueuesGrown = haveQueuesGrown || pass.then == Pass::enqueues;
        const bool readsCounts = std::next(&pass)->queue && std::exchange(haveQueuesGrown, false);
        commands.barrier(Work::compute, readsCounts ? Work::indirectCompute : Work::compute);
    }
    readHeaderBack();
}

/// The application submits an embedded frame itself, so that is never sliced.
std::optional<Renderer::Submission> Renderer::slicingFor(const Frame& frame) const {
    const std::uint64_t allowance = std::min(device_.pacing().allowance(), tuning_.maxSubmittedWork);
    if (isEmbedded_ || mostWorkOf(frame) <= allowance)
        return std::nullopt;
    return Submission{.allowance = allowance};
}

gpu::Commands& Renderer::begin(VkCommandBuffer_T* applications) {
    flight().commands.begin(applications);
    return flight().commands;
}

void Renderer::record(const FrameRequest& request) {
    Flight& own = flight();
    const bool repeats = request.continuity == Continuity::repeats;
    Frame frame = repeats ? own.header().frame : prepare(request);
    // Where the pairs could grow only at the cost of slots, the budget gives way and the chunks choose again.
    // They also choose again if pages may have been evicted since.
    const bool chooses = !repeats || frame.budget > workingSet_.capacity().slots || frame.demands != 0;
    frame.budget =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(frame.budget, workingSet_.capacity().slots));
    if (request.picked)
        frame.picked = {request.picked->x, request.picked->y, request.picked->eye, 0};
    workingSet_.describe(frame);
    // A frame that is drawn again has lost the saturations that it guessed from, and a still must not depend
    // on them.
    frame.flags &= ~shader::kCullHidden;
    if (request.continuity != Continuity::follows)
        occlusionCulling_.forget();
    if (!request.isProbe)
        occlusionCulling_.advance(frame, own.cameras, midpointOf(request.eyes));
    own.header().frame = own.header().repair = frame;
    workingSet_.describeRepair(own.header().repair);
    for (Queues& queues : own.header().queues)
        queues.fill({.groupsZ = 1});
    std::fill_n(own.header().tallies.begin(), chooses ? shader::kTallyCount : shader::kDrawingTallies, 0);
    const Formats& formats = own.candidates.totals().formats;
    std::vector<Pass> passes = chooses ? choosingPasses(frame) : std::vector<Pass>();
    if (!request.isProbe)
        std::ranges::copy(drawingPasses(tuning_, frame, formats), std::back_inserter(passes));
    // Even an empty sweep takes a barrier for each pass, so a frame that is waited for first tells whether it
    // needs one.
    own.repairs.clear();
    if (!request.isProbe && (frame.flags & shader::kCullHidden) != 0)
        std::ranges::move(repairingPasses(tuning_, frame, formats),
                          std::back_inserter(isEmbedded_ ? passes : own.repairs));
    if (request.picked)
        passes.push_back(pickingPass(tuning_));

    workingSet_.lendTo(own.commands);
    own.commands.timestamp();
    own.commands.upload(own.stagedHeader, header_, sizeof(Header));
    if (chooses)
        recordInputs(frame);
    if ((frame.flags & shader::kCullHidden) != 0)
        clear(&Frame::limits);
    const bool tellsVisibility = (frame.flags & shader::kTellNodeVisibility) != 0;
    if (tellsVisibility)
        clear(&Frame::nodeVisibility);
    const std::optional<Submission> sliced = request.isProbe ? std::nullopt : slicingFor(frame);
    const auto prepared = std::chrono::steady_clock::now();
    recordPasses(passes, request.options.timeStages, sliced);
    if (frame.demands != 0)
        readBack(&Frame::demands, own.stagedDemands, frame.candidateCount * sizeof(std::uint32_t));
    if (tellsVisibility)
        readBack(&Frame::nodeVisibility, own.stagedVisibility, frame.spanCount * sizeof(glm::uvec2));
    // The time in which slices were waited for is the GPU's.
    const auto recorded = sliced ? prepared : std::chrono::steady_clock::now();
    own.commands.submit();
    // A software driver may draw the whole frame within the call.
    const auto submitted =
        device_.traits().isSoftware || sliced ? recorded : std::chrono::steady_clock::now();

    own.stats =
        FrameStats{.budget = {.capacity = frame.budget > 0 ? frame.budget : budgetFor(request)},
                   .cpuMs = std::chrono::duration<double, std::milli>(submitted - request.start).count(),
                   .selectMs = request.selectMs};
    own.timedPasses = request.options.timeStages ? std::move(passes) : std::vector<Pass>();
    own.guessedNodeSplats = request.guessedNodeSplats;
    own.isProbe = request.isProbe;
    if (!request.isProbe)
        pictures_.finish(frame);
}

/// Returns the times of the frame's timestamps.
std::vector<double> Renderer::waitAndRepair() {
    Flight& own = flight();
    std::vector<double> times = own.commands.wait();
    if (own.header().queues[1][shader::kSiftQueue].groupsX == 0)
        return times;
    own.commands.begin();
    own.commands.timestamp();
    recordPasses(own.repairs, false, slicingFor(own.header().repair));
    own.commands.submit();
    times.push_back(times.back() + own.commands.wait().back());
    if (!own.timedPasses.empty())
        own.timedPasses.push_back(own.repairs.front());
    return times;
}

FrameStats Renderer::conclude(const std::vector<double>& times) {
    Flight& own = flight();
    FrameStats stats = statsOf(own.header().tallies, own.header().frame);
    if (!own.isProbe)
        occlusionCulling_.review(own.header().tallies, own.header().frame);
    const SceneTotals& totals = own.candidates.totals();
    // Levels that fade out come on top of all the splats that there are.
    stats.budget.capacity =
        capacityFor(own.stats->budget.capacity, totals.splats + stats.budget.fadingSplats, totals);
    stats.cpuMs = own.stats->cpuMs;
    stats.selectMs = own.stats->selectMs;
    stats.gpuBytes = ledger_.used();
    stats.gpuMs = times.back();
    addStages(stats, own.timedPasses, own.commands.hasTimestamps() ? times : std::vector(times.size(), 0.0));
    own.stats.reset();
    return stats;
}

Load Renderer::wantedLoad() const {
    const Tallies& tallies = flight().header().tallies;
    Load wanted{tallies[shader::kWantedSlots], pairsIn(tallies)};
    // Pairs were counted only for the splats that found room.
    if (const std::uint64_t used = tallies[shader::kUsedSlots]; used < wanted.slots)
        wanted.pairs = wanted.pairs * (16 * wanted.slots / std::max<std::uint64_t>(used, 1) + 1) / 16;
    return wanted;
}

/// Returns the bytes that the ledger would hold with a working set for this load.
std::uint64_t Renderer::bytesWith(const Load& load) const {
    return ledger_.used() - workingSet_.bytesHeld() + workingSet_.bytesFor(load);
}

/// News of an embedded frame's overflow comes frames late, so room is made before there is one.
void Renderer::growAhead(FrameStats& stats) {
    const Load wanted = wantedLoad();
    expected_ = {wanted.slots * 3 / 2, wanted.pairs * 3 / 2};
    workingSet_.growAhead(wanted, expected_);
    if (stats.overflow == 0)
        return;
    stats.wantedBytes = bytesWith(wanted);
    Frame next{};
    workingSet_.describe(next);
    const Frame& then = flight().header().frame;
    stats.settled =
        stats.settled && next.groupCapacity == then.groupCapacity && next.pairCapacity == then.pairCapacity;
}

std::optional<FrameResult> Renderer::collect() {
    turn_ = (turn_ + 1) % flights_.size();
    Flight& own = flight();
    if (!own.stats)
        return std::nullopt;
    FrameResult result{conclude(isEmbedded_ ? own.commands.takeResults() : waitAndRepair()), picked()};
    if (isEmbedded_) {
        growAhead(result.stats);
    } else if (!own.isProbe) {
        const Header& header = own.header();
        device_.pacing().noteTime(workDoneIn(header.frame, header.queues[0]) +
                                      workDoneIn(header.repair, header.queues[1]),
                                  result.stats.gpuMs);
        lastLoad_ = wantedLoad();
        if (result.stats.overflow > 0 || lastLoad_.pairs > workingSet_.capacity().pairs) {
            result.stats.wantedBytes = bytesWith(lastLoad_);
            result.overflows = true;
        }
    }
    return result;
}

FrameStats Renderer::draw(FrameRequest request, const std::function<void()>& meanwhile) {
    double spentMs = 0;
    for (int attempt = 1;; ++attempt) {
        begin();
        record(request);
        if (attempt == 1 && meanwhile)
            meanwhile();
        FrameResult result = collect().value_or(FrameResult{});
        spentMs = result.stats.gpuMs += spentMs;
        if (!result.overflows || attempt == kMaxAttempts || !workingSet_.grow(lastLoad_))
            return std::move(result.stats);
        request.continuity = Continuity::repeats;
    }
}

std::optional<std::string> Renderer::passedLimit() const {
    const Load most = workingSet_.limits();
    if (lastLoad_.slots > most.slots)
        return fmt::format("{} splats are in view, and {} draws at most {}", lastLoad_.slots,
                           device_.traits().name, most.slots);
    if (lastLoad_.pairs > most.pairs)
        return fmt::format("they are so large that this view has {} pairs of a splat and a bin, and {} draws "
                           "at most {}",
                           lastLoad_.pairs, device_.traits().name, most.pairs);
    return std::nullopt;
}

std::optional<Pick> Renderer::picked() const {
    const Header& header = flight().header();
    const std::uint64_t found = header.tallies[shader::kPickedSplat];
    if (found == 0)
        return std::nullopt;
    const glm::ivec4 pixel = header.frame.picked;
    const double depth = std::bit_cast<float>(static_cast<std::uint32_t>(found >> 32));
    return Pick{flight().candidates.entityOf(static_cast<std::uint32_t>(found) - 1),
                pointAt(flight().cameras[pixel.z], pixel.x, pixel.y, depth), depth};
}

std::optional<Pick> Renderer::pick(const PixelOfEye& pixel) {
    Flight& own = flight();
    pictures_.requireEye(pixel.eye);
    checkPixel(own.cameras.front(), pixel.x, pixel.y);
    own.header().frame.picked = {pixel.x, pixel.y, pixel.eye, 0};
    own.header().tallies[shader::kPickedSplat] = 0;
    own.commands.begin();
    own.commands.upload(own.stagedHeader, header_, sizeof(Header));
    recordPasses({pickingPass(tuning_)}, false);
    own.commands.run();
    return picked();
}

} // namespace stipple::inline render
