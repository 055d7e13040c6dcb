#pragma once

#include "core/extent.hpp"
#include "select/frustum.hpp"

#include <cstdint>

namespace stipple::inline select {

struct ChunkRun {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
};

/// Spheres around runs of a large table's chunks, by which whole parts are culled before the GPU tests the
/// rest one by one. Runs are simply halved: every source lists its chunks in an order that follows space, and
/// the tree that a file brings along need not even cover them.
class ChunkTree {
public:
    /// Shorter runs are not divided.
    static constexpr std::uint32_t kLeafChunks = 64;

    /// An asset as it stands in the frusta's frame.
    struct Pose {
        const glm::dmat3& linear;
        glm::dvec3 translation;
        double stretch;    ///< The most that `linear` lengthens anything.
        double reachScale; ///< The same for a reach.
    };

    ChunkTree() = default;
    explicit ChunkTree(std::span<const Extent> chunks);

    /// Around all the chunks. Without any it is endless.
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

    /// In preorder.
    std::vector<Node> nodes_;
};

} // namespace stipple::inline select
