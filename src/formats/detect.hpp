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

/// A source whose content has been recognised.
struct DetectedSource {
    Format format;

    /// For a folder or a zip archive, the index inside. For a sequence, this and the rest are its first
    /// frame's.
    ByteSourcePtr bytes;

    /// The content, for the formats that are JSON.
    std::optional<Json> json;

    /// What was opened, for those that read it after the job has ended. Null if detection began from bytes.
    ResourcePtr file;
    bool isArchived = false;

    /// Finds the files that `file` names. Null if that is.
    std::shared_ptr<const Referrer> referrer;

    /// A sequence has the source of each frame here.
    std::vector<std::string> frames;
};

/// Turns a source as the user gave it into bytes. If they are of no known format, the error says what they
/// are.
DetectedSource detectSource(const std::string& source, const Job& job);
DetectedSource detectSource(const ByteSourcePtr& bytes);

/// Whether `path` ends in `ending`, which is in lower case, whatever its own case.
bool hasEnding(std::string_view path, std::string_view ending);

} // namespace stipple::inline formats
