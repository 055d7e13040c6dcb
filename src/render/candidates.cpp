#include "render/candidates.hpp"

#include "core/fail.hpp"
#include "render/shader_address.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

namespace stipple::inline render {
namespace {

/// This limit keeps every array of chunks within one buffer.
constexpr std::uint64_t kMaxChunks = 1 << 24;

static_assert(shader::kTickRate == kTicksPerSecond);

/// Placements are scattered in memory, and cache misses on them are most of what thousands of entities cost.
constexpr std::size_t kPrefetchDistance = 16;

void prefetch(const void* first, std::size_t bytes) {
    for (std::size_t offset = 0; offset < bytes; offset += 64)
        hwy::Prefetch(static_cast<const char*>(first) + offset);
}

} // namespace

void Candidates::reserve(gpu::Buffer& buffer, std::uint64_t bytes) const {
    if (bytes > buffer.size())
        buffer = gpu::Buffer(device_, bytes + bytes / 4, gpu::Memory::host);
}

void Candidates::addSpan(std::uint64_t table, ChunkRun run, const DrawnNode* node) {
    spans_.push_back({.firstCandidate = chunkCount_,
                      .instance = instanceCount(),
                      .chunks = toShaderAddress(table),
                      .firstChunk = run.first,
                      .presence = node ? node->presence : 1,
                      .nodeLevel = node ? node->node->level : 0U});
    nodes_.push_back(node ? node->key : 0);
    chunkCount_ += run.count;
}

void Candidates::addNodes(const Drawable& tree) {
    const bool isBudgeted = tree.placement->isBudgeted();
    totals_.treeSplats += isBudgeted ? tree.placement->asset().facts().count : 0;
    totals_.spans += tree.nodes.size();
    for (const DrawnNode& drawn : tree.nodes) {
        totals_.chunks += drawn.node->chunks;
        totals_.splats += drawn.node->splats;
        (isBudgeted ? totals_.nodeSplats : totals_.unbudgetedSplats) += drawn.node->splats;
        addSpan(drawn.table, {0, drawn.node->chunks}, &drawn);
    }
}

/// Nothing is culled without `frusta`.
void Candidates::addChunks(const Drawable& flat, const Frusta* frusta, const Camera& camera) {
    const Placement& placement = *flat.placement;
    const AssetFacts& facts = placement.asset().facts();
    const bool isPaged = placement.kind() == GpuAsset::Kind::paged;
    totals_.chunks += facts.chunkCount;
    // A leaf of a ChunkTree has at least half the most chunks, and two spans have a leaf between them.
    totals_.spans += 2 + facts.chunkCount / ChunkTree::kLeafChunks;
    totals_.splats += facts.count;
    if (placement.isBudgeted()) {
        totals_.coarseSplats += facts.coarseCount;
        totals_.histories = std::max(totals_.histories, placement.history().first + facts.chunkCount);
    } else {
        totals_.unbudgetedSplats += facts.count;
    }
    if (isPaged) {
        totals_.pagedSplats += facts.count;
        requests_.addRay(placement.asset().streamId(),
                         (toGlm(facts.bounds.min) + toGlm(facts.bounds.max)) / 2.0,
                         placement.viewRayOf(camera));
    }

    runs_.clear();
    const Overlap overlap = frusta ? frusta->overlapOf(placement.ballFrom(frusta->origin())) : Overlap::all;
    if (overlap == Overlap::some)
        placement.asset().chunkTree().walk(placement.poseFrom(frusta->origin()), *frusta, runs_);
    else if (overlap == Overlap::all)
        runs_.push_back({0, static_cast<std::uint32_t>(facts.chunkCount)});
    for (const ChunkRun& run : runs_) {
        if (isPaged)
            requests_.chunks.runs.push_back(
                {placement.asset().streamId(), run.first, chunkCount_, run.count});
        addSpan(placement.chunks(), run, flat.nodes.data());
    }
}

void Candidates::gather(std::span<const Drawable> drawables, std::span<const Camera> cameras,
                        const glm::dvec3& origin, double time, bool cull) {
    reserve(stagedInstances_, drawables.size() * sizeof(shader::Instance));
    auto* const instances = reinterpret_cast<shader::Instance*>(stagedInstances_.mapped().data());
    totals_ = {};
    chunkCount_ = 0;
    entities_.clear();
    spans_.clear();
    nodes_.clear();
    requests_ = {};

    Frusta frusta(cameras, origin, 1);
    float filterVariance = 0;
    for (std::size_t i = 0; i < drawables.size(); ++i) {
        if (i + kPrefetchDistance < drawables.size()) {
            prefetch(drawables[i + kPrefetchDistance].placement, Placement::kUsualBytes);
            prefetch(&instances[instanceCount() + kPrefetchDistance], offsetof(shader::Instance, red));
        }
        const Placement& placement = *drawables[i].placement;
        if (!placement.isDrawn())
            continue;
        if (placement.filterVariance() > filterVariance) {
            filterVariance = placement.filterVariance();
            frusta = Frusta(cameras, origin, 1 + 6 * std::sqrt(filterVariance));
        }
        ++totals_.instances;
        totals_.formats.some |= placement.format();
        totals_.formats.every &= placement.format();
        const std::size_t earlierSpans = spans_.size();
        if (placement.kind() == GpuAsset::Kind::tree)
            addNodes(drawables[i]);
        else
            addChunks(drawables[i], cull ? &frusta : nullptr, cameras.front());
        if (totals_.chunks > kMaxChunks)
            fail(ErrorKind::limit, "the scene exceeds maximum {} chunks", kMaxChunks);
        if (spans_.size() > earlierSpans) {
            placement.describe(instances[instanceCount()], origin);
            if (placement.isClip()) {
                const Instant instant =
                    drawables[i].instant ? *drawables[i].instant : placement.instantAt(time);
                instances[instanceCount()].tick = instant.tick;
                instances[instanceCount()].toShZ.w = instant.fraction;
                totals_.hasClips = true;
            }
            entities_.push_back(placement.entity());
        }
    }
    reserve(stagedSpans_, std::span(spans_).size_bytes());
    std::ranges::copy(std::as_bytes(std::span(spans_)), stagedSpans_.mapped().begin());
}

} // namespace stipple::inline render
