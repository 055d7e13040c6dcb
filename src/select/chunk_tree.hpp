#pragma once

#include "core/extent.hpp"
#include "core/math.hpp"

#include <stipple/camera.hpp>

#include <glm/vec4.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace stipple::inline select {

/// Where the centre of a splat must lie for the splat to touch a camera's picture.
struct Frustum {
    /// `origin` is the point that positions are taken from. The screen-space filter reaches `filterPixels`.
    Frustum(const Camera& camera, const glm::dvec3& origin, double filterPixels);

    /// A splat that is visible up to `reach` from its centre c may be seen only if, for every side,
    /// dot(normal, c) + offset + reach * reachFactor is positive. Normals have unit length.
    struct Side {
        glm::dvec3 normal;
        double offset;
        double reachFactor;
    };

    std::array<Side, 5> sides;
};

/// Holds the centres of some splats, none of which is visible beyond `reach` from its own.
struct Ball {
    glm::dvec3 centre{0};
    float radius = 0;
    float reach = 0;
};

enum class Overlap { none, some, all };

/// The most that any of the frusta may see of it.
Overlap overlapOf(std::span<const Frustum> frusta, const Ball& ball);

struct ChunkRun {
    std::uint32_t first = 0;
    std::uint32_t count = 0;
};

/// Chunks that the host has picked out of an asset.
struct ChosenChunks {
    std::vector<ChunkRun> runs;
    std::uint64_t chunks = 0;
    std::uint64_t splats = 0;

    void clear() {
        runs.clear();
        chunks = splats = 0;
    }
};

/// Spheres around runs of an asset's chunks, by which whole parts are culled before the GPU tests the rest
/// one by one. Runs are simply halved: every source lists its chunks in an order that follows space, and the
/// tree that a file brings along need not even cover them.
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
    void walk(const Pose& pose, std::span<const Frustum> frusta, std::vector<ChunkRun>& runs) const;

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
