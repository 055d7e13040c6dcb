#pragma once

#include "formats/sog/streamed_sog_index.hpp"
#include "load/tree_source.hpp"

namespace stipple::inline loading {

/// The tree that a Streamed SOG's index stands for.
struct SogNodes {
    /// A node's PartId is the index of its Content in `contents`.
    struct Content {
        std::uint32_t file = 0;

        /// The runs are in the order of storage.
        std::vector<SogRun> runs;

        /// Each splat of the runs stands for this many splats of the finest level.
        double thinning = 1;
    };

    /// A leaf's levels become a chain of nodes. Small leaves that share a file are joined at each level at
    /// which they are few enough, so that a cut has nodes of thousands of splats however the scene is
    /// divided.
    explicit SogNodes(const StreamedSogIndex& index);

    /// Adds a node for all `splats` of a file, which is in view from anywhere.
    void addEnvironment(std::uint32_t file, std::uint32_t splats);

    /// Together the top nodes cover the scene.
    std::vector<DraftNode> tops;

    std::vector<Content> contents;

    /// These are the regions of the nodes that have no finer level.
    std::vector<Region> finest;
};

} // namespace stipple::inline loading
