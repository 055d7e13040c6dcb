#include "render/candidates.hpp"

#include "core/fail.hpp"
#include "render/streamed_asset.hpp"

#include <algorithm>

namespace stipple::inline render {
namespace {

/// Keeps every array of chunks within one buffer.
constexpr std::uint64_t kMaxChunks = 1 << 24;

/// Placements lie scattered, and waiting for them is most of what thousands of entities cost.
constexpr std::size_t kPrefetchDistance = 16;

void prefetch(const void* first, std::size_t bytes) {
    for (std::size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch(static_cast<const char*>(first) + offset);
}

std::uint64_t idOf(const Placement& paged) {
    return static_cast<const StreamedAsset&>(paged.asset()).id();
}

void include(SceneTotals& totals, const Placement& placement) {
    const AssetFacts& facts = placement.asset().facts();
    const ChosenChunks* const chosen = placement.chosen();
    const std::uint64_t splats = chosen ? chosen->splats : facts.count;
    ++totals.instances;
    totals.chunks += chosen ? chosen->chunks : facts.chunkCount;
    // A leaf of a tree has at least half the most chunks, and two spans have a leaf between them.
    totals.spans += chosen ? chosen->runs.size() : 2 + facts.chunkCount / ChunkTree::kLeafChunks;
    totals.splats += splats;
    totals.pagedSplats += placement.kind() == GpuAsset::Kind::paged ? splats : 0;
    if (placement.isBudgeted()) {
        totals.coarseSplats += facts.coarseCount;
        totals.histories = std::max(totals.histories, placement.history().first + facts.chunkCount);
    } else {
        totals.unbudgetedSplats += splats;
    }
    if (totals.chunks > kMaxChunks)
        fail(ErrorKind::limit, "the scene exceeds maximum {} chunks", kMaxChunks);
}

} // namespace

void Candidates::reserve(gpu::Buffer& buffer, std::uint64_t bytes) const {
    if (bytes > buffer.size())
        buffer = gpu::Buffer(device_, bytes + bytes / 4, gpu::Memory::host);
}

void Candidates::addSpans(const Placement& placement) {
    for (const ChunkRun& run : runs_) {
        if (placement.kind() == GpuAsset::Kind::paged)
            wishlist_.runs.push_back({idOf(placement), run.first, chunkCount_, run.count});
        spans_.push_back({chunkCount_, instanceCount(), run.first, placement.history().salt});
        chunkCount_ += run.count;
    }
}

void Candidates::gather(std::span<const Placement* const> placements, std::span<const Eye> eyes,
                        const glm::dvec3& origin, bool cull) {
    reserve(stagedInstances_, placements.size() * sizeof(shader::Instance));
    auto* const instances = reinterpret_cast<shader::Instance*>(stagedInstances_.mapped().data());
    totals_ = {};
    chunkCount_ = 0;
    entities_.clear();
    spans_.clear();
    wishlist_ = {};

    std::vector<Frustum> frusta;
    float filterVariance = -1;
    for (std::size_t i = 0; i < placements.size(); ++i) {
        if (i + kPrefetchDistance < placements.size()) {
            prefetch(placements[i + kPrefetchDistance], Placement::kUsualBytes);
            prefetch(&instances[instanceCount() + kPrefetchDistance], offsetof(shader::Instance, red));
        }
        const Placement* const placement = placements[i];
        if (!placement->isDrawn())
            continue;
        include(totals_, *placement);
        if (placement->filterVariance() > filterVariance) {
            filterVariance = placement->filterVariance();
            frusta.clear();
            for (const Eye& eye : eyes)
                frusta.emplace_back(eye.camera, origin, 1 + 6 * std::sqrt(filterVariance));
        }

        if (placement->kind() == GpuAsset::Kind::paged)
            wishlist_.addGaze(idOf(*placement), placement->asset().facts().bounds,
                              placement->gazeOf(eyes.front().camera));

        runs_.clear();
        const Overlap overlap = cull ? overlapOf(frusta, placement->ballFrom(origin)) : Overlap::all;
        if (placement->chosen())
            runs_ = placement->chosen()->runs;
        else if (overlap == Overlap::some)
            placement->asset().tree().walk(placement->poseFrom(origin), frusta, runs_);
        else if (overlap == Overlap::all)
            runs_.push_back({0, static_cast<std::uint32_t>(placement->asset().facts().chunkCount)});
        if (runs_.empty())
            continue;
        addSpans(*placement);
        placement->describe(instances[instanceCount()], origin);
        entities_.push_back(placement->entity());
    }
    reserve(stagedSpans_, std::span(spans_).size_bytes());
    std::ranges::copy(std::as_bytes(std::span(spans_)), stagedSpans_.mapped().begin());
}

} // namespace stipple::inline render
