#pragma once

#include "core/job.hpp"

#include <stipple/geometry.hpp>

#include <optional>
#include <vector>

namespace stipple::inline formats {

/// A tile is a mesh file that is in the world's frame already, with the coarser ones that stand in for it.
struct Tile {
    struct Level {
        /// The source is a path or URL that can be opened as it is.
        std::string source;

        /// The level is preferred beyond this distance.
        double from = 0;
    };

    Bounds bounds;

    /// The first level is the whole tile, from distance 0, and ever coarser ones follow.
    std::vector<Level> levels;

    /// The tile is loaded within `loadRadius`, and stays loaded within `unloadRadius`.
    double loadRadius = 0;
    double unloadRadius = 0;

    /// The proxy is shown beyond its distance, while none of the levels is.
    std::optional<Level> proxy;

    int priority = 0;

    /// A tile with a gate is loaded only while a camera is in that box.
    std::optional<Bounds> gate;

    /// The flag marks the shared bucket, which holds no streamed entities and may be missing.
    bool isShared = false;

    /// The tile's files may name textures in these folders of the manifest.
    std::vector<std::string> folders;
};

/// Returns the tiles of an Untold Engine tile manifest, with its defaults and adjustments applied.
std::vector<Tile> readTiles(const std::string& location, const Job& job);

} // namespace stipple::inline formats
