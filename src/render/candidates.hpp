#pragma once

#include "gpu/buffer.hpp"
#include "render/placement.hpp"
#include "render/wishlist.hpp"

#include <stipple/view.hpp>

#include <span>

namespace stipple::inline render {

/// Of the placements that are drawn, whether they are in view or not.
struct SceneTotals {
    std::uint64_t instances = 0;
    std::uint64_t chunks = 0;
    std::uint64_t splats = 0;
    std::uint64_t coarseSplats = 0;
    std::uint64_t unbudgetedSplats = 0;

    /// Of those, the splats of paged assets, which may be far more than a frame can draw.
    std::uint64_t pagedSplats = 0;

    /// The most spans that they can make.
    std::uint64_t spans = 0;

    /// The places that their histories take.
    std::uint64_t histories = 0;
};

/// The chunks that a walk of the assets' trees leaves for the GPU to test, in memory that it can copy from.
class Candidates {
public:
    explicit Candidates(const gpu::Device& device) : device_(device) {}

    void gather(std::span<const Placement* const> placements, std::span<const Eye> eyes,
                const glm::dvec3& origin, bool cull);

    const SceneTotals& totals() const { return totals_; }
    std::uint32_t instanceCount() const { return static_cast<std::uint32_t>(entities_.size()); }
    Entity entityOf(std::uint32_t instance) const { return entities_[instance]; }
    std::uint32_t spanCount() const { return static_cast<std::uint32_t>(spans_.size()); }
    std::uint32_t chunkCount() const { return chunkCount_; }

    /// Without the demands, of which there will be one for each chunk.
    const Wishlist& wishlist() const { return wishlist_; }

    const gpu::Buffer& stagedInstances() const { return stagedInstances_; }
    const gpu::Buffer& stagedSpans() const { return stagedSpans_; }

private:
    void reserve(gpu::Buffer& buffer, std::uint64_t bytes) const;
    void addSpans(const Placement& placement);

    const gpu::Device& device_;
    SceneTotals totals_;
    std::vector<Entity> entities_;
    std::uint32_t chunkCount_ = 0;
    std::vector<ChunkRun> runs_;
    std::vector<shader::Span> spans_;
    Wishlist wishlist_;
    gpu::Buffer stagedInstances_;
    gpu::Buffer stagedSpans_;
};

} // namespace stipple::inline render
