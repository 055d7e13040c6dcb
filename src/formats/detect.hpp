#pragma once

#include "core/job.hpp"
#include "formats/json.hpp"
#include "io/resource.hpp"

namespace stipple::inline io {
class Referrer;
} // namespace stipple::inline io

namespace stipple::inline formats {

enum class Format {
    dotStipple,
    ply,
    spz,
    sog,
    streamedSog,
    untoldgs,
    splat,
    splatv,
    ksplat,
    gltf,
    untold,
    rad,
    tileset,
    scene,
    sequence
};

/// Describes a source whose content has been recognised.
struct DetectedSource {
    Format format;

    /// A folder or a zip archive has the bytes of its index here. For a sequence, this member and the rest
    /// describe its first frame.
    ByteSourcePtr bytes;

    /// The formats that are JSON have their parsed content here.
    std::optional<Json> json;

    /// The opened file serves those that read it after the job has ended. It is null if detection began from
    /// bytes.
    ResourcePtr file;
    bool isArchived = false;

    /// The referrer finds the files that `file` names, and is null if `file` is.
    std::shared_ptr<const Referrer> referrer;

    /// A sequence has the source of each frame here.
    std::vector<std::string> frames;
};

/// Turns a source as the user gave it into bytes. If they are of no known format, the error says what they
/// are.
DetectedSource detectSource(const std::string& source, const Job& job);
DetectedSource detectSource(const ByteSourcePtr& bytes);

/// Returns whether `path` ends in `ending`, which is in lower case, whatever its own case.
bool hasEnding(std::string_view path, std::string_view ending);

} // namespace stipple::inline formats
