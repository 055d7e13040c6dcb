#pragma once

#include <stipple/geometry.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

// The records by which Untold Engine's scene files, `.untold`, tie splats to their entities.

namespace stipple {

struct SplatLink {
    /// Where the splats are. In a file it is a path from that file's folder.
    std::string payload;

    /// Whether the entity's mesh stands in for the splats at a distance.
    bool isMeshTwin = true;
    bool isEnvironment = false;
    bool isWindowWorld = false;

    struct Level {
        std::uint32_t splats = 0;

        /// The height in pixels above which Untold Engine prefers the next finer level.
        float switchHeight = 0;

        bool operator==(const Level&) const = default;
    };

    /// At most four, the coarsest first. None means a single level.
    std::vector<Level> levels;

    /// How far the mesh's occluder shell is pulled in.
    float occluderShrink = 0.02F;

    float exposureOffsetEv = 0;

    /// The splats replace the mesh within this distance. 0 is everywhere.
    float swapDistance = 0;

    std::optional<Alignment> alignment;

    bool operator==(const SplatLink&) const = default;
};

} // namespace stipple
