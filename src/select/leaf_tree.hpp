#pragma once

#include "select/chunk_tree.hpp"

#include <stipple/geometry.hpp>

namespace stipple::inline select {

/// An asset whose leaves each hold several levels of one region, of which a view draws one.
class LeafTree {
public:
    static constexpr std::uint32_t kChunkSplats = 1024;

    struct LeafInput {
        /// Of its splats, out to one standard deviation. Empty for a sky, which is always in view.
        Bounds bounds;

        /// Coarsest first: the number of the level in the source, and its splats.
        std::vector<std::pair<std::uint32_t, std::uint32_t>> levels;
    };

    struct Step {
        std::uint32_t splats;
        std::uint32_t level;

        /// Neighbouring leaves have their chunks of one level side by side, so that their runs join.
        ChunkRun chunks;

        /// log2 of the distance between the splats of the step before, were they spread over the leaf's
        /// outline. It falls from step to step.
        float coarserSpacing;
    };

    /// A camera, in the asset's frame.
    struct Viewer {
        Viewer(const Camera& camera, const Transform& assetToWorld, double stretch);

        glm::vec3 eye;

        /// In pixels. Under an orthographic projection, for each unit of the asset.
        float focalLength;
        bool isOrthographic;

        struct Side {
            glm::vec3 inward;
            float offset;
            glm::vec3 spread; ///< The magnitudes of `inward`.
        };

        std::array<Side, 5> sides;
    };

    LeafTree() = default;

    /// The leaves must come in an order that follows space, with any sky last. Each has a level.
    explicit LeafTree(std::span<const LeafInput> leaves);

    std::uint32_t size() const { return static_cast<std::uint32_t>(leaves_.size()); }
    std::uint64_t chunkCount() const { return chunkCount_; }
    float log2Area(std::uint32_t leaf) const { return leaves_[leaf].log2Area; }

    std::span<const Step> steps(std::uint32_t leaf) const {
        return {&steps_[leaves_[leaf].firstStep], leaves_[leaf].stepCount};
    }

    /// A bit for each leaf, set if any viewer sees it when it is grown on every side by `margin` times its
    /// size.
    void walk(std::span<const Viewer> viewers, float margin, std::vector<std::uint64_t>& inView) const;

    /// Of the leaves from `first` on: log2 of the pixels that a unit covers, at its nearest.
    void findZooms(const Viewer& viewer, std::uint32_t first, std::span<float> zooms) const;

private:
    struct Box {
        glm::vec3 centre;
        glm::vec3 half;
    };

    struct Leaf {
        Box box;
        float leastSquaredDistance;
        float log2Area;
        std::uint32_t firstStep;
        std::uint32_t stepCount;
    };

    struct Node {
        Box box;
        glm::vec3 largestHalf; ///< Of any leaf beneath it.
        std::uint32_t firstLeaf;
        std::uint32_t leafCount;
        std::uint32_t next; ///< The first node that is not beneath this one.
    };

    void addLeaf(const LeafInput& input);
    Node build(std::uint32_t firstLeaf, std::uint32_t leafCount);
    std::uint32_t firstSky() const { return nodes_.empty() ? 0 : nodes_.front().leafCount; }

    std::vector<Leaf> leaves_;
    std::vector<Step> steps_;
    std::uint64_t chunkCount_ = 0;

    /// In preorder, over all leaves but the skies.
    std::vector<Node> nodes_;
};

} // namespace stipple::inline select
