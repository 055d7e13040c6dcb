#pragma once

#include "core/extent.hpp"
#include "select/frustum.hpp"

#include <cstdint>

namespace stipple::inline select {

struct ChunkRun {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
};

/// The tree holds spheres around runs of a large table's chunks, by which whole parts are culled before the
/// GPU tests the rest one by one. Runs are simply halved: every source lists its chunks in an order that
/// follows space, and the tree that a file brings along need not even cover them.
class ChunkTree {
public:
    /// Shorter runs are not divided.
    static constexpr std::uint32_t kLeafChunks = 64;

    /// A pose places an asset in the frusta's frame.
    struct Pose {
        const glm::dmat3& linear;
        glm::dvec3 translation;
        double stretch;    ///< `linear` lengthens nothing by more than this factor.
        double reachScale; ///< A splat's reach grows by at most this factor.
    };

    ChunkTree() = default;
    explicit ChunkTree(std::span<const Extent> chunks);

    /// Returns a ball around all the chunks, which is infinite if there are none.
    Ball ball(const Pose& pose) const;

    /// Appends, in order, the runs that any of the frusta may see.
    void walk(const Pose& pose, const Frusta& frusta, std::vector<ChunkRun>& runs) const;

private:
    struct Node {
        Ball ball;
        ChunkRun run;
        std::uint32_t next; ///< The first node that is not beneath this one.
    };

    Extent build(std::span<const Extent> chunks, ChunkRun run);

    /// The nodes are stored in preorder.
    std::vector<Node> nodes_;
};

} // namespace stipple::inline select
