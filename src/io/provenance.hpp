#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stipple::inline io {

/// This says how Stipple came to write a file. It is kept in the file's label, so that the bytes of an output
/// do not depend on it, and formats with no room for a comment have it too.
struct Provenance {
    /// This is the name of the output that the file is, or is a part of.
    std::string output;

    /// This is true if the file replaced the capture that it was made from, and so is now that capture.
    bool isCapture = false;

    /// This holds a checksum of each source's name.
    std::vector<std::uint32_t> sources;
};

/// Returns nothing if the file has none, or has been changed since.
std::optional<Provenance> readProvenance(const std::string& path);

/// Does nothing on a file system that cannot keep it. Of a long list of sources, only the start is kept.
void writeProvenance(const std::string& path, const Provenance& provenance);

} // namespace stipple::inline io
