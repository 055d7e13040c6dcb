#pragma once

#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/output.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

// Untold Engine's scene files, `.untold`, tie splats to their entities with these records.

namespace stipple {

struct SplatLink {
    /// The payload names the source of the splats. In a file it is a path from that file's folder.
    std::string payload;

    /// Whether the entity's mesh stands in for the splats at a distance.
    bool isMeshTwin = true;
    bool isEnvironment = false;
    bool isWindowWorld = false;

    struct Level {
        std::uint32_t splats = 0;

        /// Above this height in pixels, Untold Engine prefers the next finer level.
        float switchHeight = 0;

        bool operator==(const Level&) const = default;
    };

    /// A link has at most four levels, the coarsest first. An empty list means a single level.
    std::vector<Level> levels;

    /// The mesh's occluder shell is pulled in by this distance.
    float occluderShrink = 0.02F;

    float exposureOffsetEv = 0;

    /// The splats replace the mesh within this distance. 0 is everywhere.
    float swapDistance = 0;

    std::optional<Alignment> alignment;

    bool operator==(const SplatLink&) const = default;
};

/// The key is the id of the link's entity.
using SplatLinks = std::map<std::uint32_t, SplatLink>;

// These take the bytes of a `.untold`, and any bytes are safe: what Untold Engine would refuse throws. An
// edit carries everything else in the file over, and its result has been read back. An entity that is not in
// the file, or a link that cannot be stored, throws ErrorKind::invalidArgument.

SplatLinks listLinks(std::span<const std::uint8_t> scene);

/// Replaces any link that the entity has. An alignment is stored in floats, and its scale must be above 0.
std::vector<std::uint8_t> setLink(std::span<const std::uint8_t> scene, std::uint32_t entity,
                                  const SplatLink& link);

/// Returns the same bytes if the entity has none.
std::vector<std::uint8_t> removeLink(std::span<const std::uint8_t> scene, std::uint32_t entity);

// These two work on files instead of bytes.

SplatLinks readLinks(const std::string& scene, const JobControl& control = {});

/// Sets a link, or with none removes it. `output` is replaced whole or not at all, and may be `scene`.
void writeLink(const std::string& scene, const std::string& output, std::uint32_t entity,
               const std::optional<SplatLink>& link, const JobControl& control = {},
               const OutputOptions& options = {});

/// Returns a twin's link to the `.untoldgs` at `payload`, with the splat count from its header, for a file
/// that is to be written at `scene`. A payload outside that file's folder is linked by name alone, with a
/// warning.
SplatLink makeLink(const std::string& payload, const std::string& scene, const JobControl& control = {});

} // namespace stipple
