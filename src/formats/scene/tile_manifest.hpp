#pragma once

#include "core/job.hpp"

#include <stipple/geometry.hpp>

#include <optional>
#include <vector>

namespace stipple::inline formats {

/// A mesh file that is in the world's frame already, with the coarser ones that stand in for it.
struct Tile {
    struct Level {
        /// Can be opened.
        std::string source;

        /// It is preferred beyond this distance.
        double from = 0;
    };

    Bounds bounds;

    /// The whole tile, from 0, and then ever coarser ones.
    std::vector<Level> levels;

    /// It is loaded within the first, and stays within the second.
    double loadRadius = 0;
    double unloadRadius = 0;

    /// Shown while none of the levels is, beyond its distance.
    std::optional<Level> proxy;

    int priority = 0;

    /// If set, it is loaded only while a camera is in this box.
    std::optional<Bounds> gate;

    /// The shared bucket, which holds no streamed entities and may be missing.
    bool isShared = false;

    /// The manifest's folders, in which its files may name textures.
    std::vector<std::string> folders;
};

/// The tiles of an Untold Engine tile manifest, with its defaults and adjustments applied.
std::vector<Tile> readTiles(const std::string& location, const Job& job);

} // namespace stipple::inline formats
