#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// What the file system knows of a file, besides its bytes.

namespace stipple::inline io {

/// The same under every name of a file, links included.
struct FileId {
    std::uint64_t device = 0;
    std::uint64_t number = 0;

    auto operator<=>(const FileId&) const = default;
};

std::optional<FileId> fileIdOf(const std::string& path);

/// One spelling for each name in a folder. Links on the way are resolved, but not one at the end.
std::filesystem::path entryOf(const std::filesystem::path& path);

/// The first link on the way from `folder` down to `name`, which is relative to it, or an empty path.
std::filesystem::path firstLinkIn(const std::filesystem::path& folder, const std::filesystem::path& name);

/// Whether this user may not write to an existing file. For the superuser, whether nobody may.
bool isWriteProtected(const std::string& path);

/// How Stipple came to write a file. It is kept in an extended attribute, so that the bytes of an output do
/// not depend on it, and formats with no room for a comment have it too.
struct Provenance {
    /// The file name of the output that it is, or is a part of.
    std::string output;

    /// Whether it replaced the capture that it was made from, and so is now that capture.
    bool isCapture = false;

    /// A checksum of each source's name.
    std::vector<std::uint32_t> sources;
};

/// Nothing if the file has none, or has been changed since.
std::optional<Provenance> readProvenance(const std::string& path);

/// Does nothing on a file system that cannot keep it. Of a long list of sources, only the start is kept.
void writeProvenance(const std::string& path, const Provenance& provenance);

/// Whether the file system that holds this file can.
bool canKeepProvenance(const std::string& path);

} // namespace stipple::inline io
