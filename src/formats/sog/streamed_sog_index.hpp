#pragma once

#include "formats/sog/reader.hpp"

namespace stipple::inline formats {

/// Holds a checked lod-meta.json: a tree whose nodes hold each level as a run of splats in one of many SOGs.
struct StreamedSogIndex {
    static constexpr std::size_t kMaxLevels = 64;
    static constexpr int kMaxDepth = 128;

    /// The limit is on all levels together. Tables are sized by the counts long before a file can prove them
    /// false.
    static constexpr std::uint64_t kMaxSplats = std::uint64_t{1} << 34;

    struct Level {
        std::uint32_t level = 0;
        std::uint32_t file = 0; ///< An index into `files`.
        SogRun run;
    };

    struct Node {
        /// The box covers the splats out to one standard deviation only, though they draw out to three.
        Bounds bounds;

        std::vector<std::uint32_t> children;

        /// The finest level comes first. A node has no splats at a level that is missing.
        std::vector<Level> levels;
    };

    /// The nodes are listed depth first, so the root is the first.
    std::vector<Node> nodes;

    /// Each chunk has the path of its meta.json here, relative to the index.
    std::vector<std::string> files;

    /// The environment is a SOG outside the tree, such as a sky.
    std::optional<std::string> environment;

    /// Each level has its count of splats here.
    std::vector<std::uint64_t> counts;

    /// The capture has what the index's comments and model say.
    Capture capture;

    /// In a hierarchical index a node's levels stand for its children. Otherwise they are drawn beside them.
    bool isHierarchical = false;

    /// If the index names a model, that overrides the chunks' own.
    bool hasModel = false;
};

StreamedSogIndex parseStreamedSogIndex(const Json& json);

/// Reads one level, or the coarsest if there are fewer, chunk by chunk. The environment belongs to no level,
/// and is in the header's capture. `source` is the lod-meta.json.
std::unique_ptr<SplatReader> openStreamedSogLevel(const ByteSourcePtr& source, const StreamedSogIndex& index,
                                                  const ReadOptions& options, const Job& job);

} // namespace stipple::inline formats
