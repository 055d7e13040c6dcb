#pragma once

#include "gpu/buffer.hpp"
#include "render/passes.hpp"
#include "render/placement.hpp"
#include "select/cut.hpp"
#include "stream/view_requests.hpp"

#include <span>

namespace stipple::inline render {

/// A Drawable is what a frame draws of one placement.
struct Drawable {
    const Placement* placement = nullptr;

    /// A tree has the nodes of its cut here. A linked asset has its own node, and any other asset none.
    std::span<const DrawnNode> nodes;

    /// A tree's cut says which moment its nodes are of. Any other clip shows the view's.
    const Instant* instant = nullptr;
};

/// The totals count all that is drawn, whether it is in view or not.
struct SceneTotals {
    std::uint64_t instances = 0;
    std::uint64_t chunks = 0;
    std::uint64_t splats = 0;
    std::uint64_t coarseSplats = 0;

    /// Three kinds of splat are also counted apart: those that are never cut, those of paged assets, which
    /// may be far more than a frame can draw, and those of nodes that the budget may cut.
    std::uint64_t unbudgetedSplats = 0;
    std::uint64_t pagedSplats = 0;
    std::uint64_t nodeSplats = 0;

    /// The trees of those nodes hold this many splats at their finest level.
    std::uint64_t treeSplats = 0;

    /// The chunks can make at most this many spans.
    std::uint64_t spans = 0;

    /// The chunks' histories take this many entries.
    std::uint64_t histories = 0;

    bool hasClips = false;

    Formats formats;
};

/// Candidates are the chunks that the CPU leaves for the GPU to test. They lie in memory that the GPU can
/// copy from.
class Candidates {
public:
    explicit Candidates(const gpu::Device& device) : device_(device) {}

    void gather(std::span<const Drawable> drawables, std::span<const Camera> cameras,
                const glm::dvec3& origin, double time, bool cull);

    const SceneTotals& totals() const { return totals_; }
    std::uint32_t instanceCount() const { return static_cast<std::uint32_t>(entities_.size()); }
    Entity entityOf(std::uint32_t instance) const { return entities_[instance]; }
    std::uint32_t spanCount() const { return static_cast<std::uint32_t>(spans_.size()); }
    NodeKey nodeOf(std::uint32_t span) const { return nodes_[span]; }
    std::uint32_t chunkCount() const { return chunkCount_; }

    /// Returns the requests for paged assets. They still lack the demands, of which there will be one for
    /// each chunk.
    const ViewRequests& requests() const { return requests_; }

    const gpu::Buffer& stagedInstances() const { return stagedInstances_; }
    const gpu::Buffer& stagedSpans() const { return stagedSpans_; }

private:
    void reserve(gpu::Buffer& buffer, std::uint64_t bytes) const;
    void addSpan(std::uint64_t table, ChunkRun run, const DrawnNode* node);
    void addNodes(const Drawable& tree);
    void addChunks(const Drawable& flat, const Frusta* frusta, const Camera& camera);

    const gpu::Device& device_;
    SceneTotals totals_;
    std::vector<Entity> entities_;
    std::uint32_t chunkCount_ = 0;
    std::vector<ChunkRun> runs_;
    std::vector<shader::Span> spans_;
    std::vector<NodeKey> nodes_;
    ViewRequests requests_;
    gpu::Buffer stagedInstances_;
    gpu::Buffer stagedSpans_;
};

} // namespace stipple::inline render
