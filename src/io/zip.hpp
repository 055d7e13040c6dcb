#pragma once

#include "io/compression.hpp"

namespace stipple::inline io {

/// This is more than the largest WebP image needs.
inline constexpr std::uint64_t kMaxZipEntryBytes = std::uint64_t{1280} << 20;

/// Opens the entries of a zip archive. Each is checked when it is read to its end, and may outlive this
/// object.
class ZipArchive {
public:
    explicit ZipArchive(ByteSourcePtr bytes);

    const std::string& name() const;

    /// Returns the entries' paths in alphabetical order, with forward slashes.
    std::vector<std::string> paths() const;

    /// The entry is held in memory once it is read. Its siblings are the other entries.
    ByteSourcePtr open(const std::string& path) const;

    /// Unpacks an entry of any size piece by piece.
    std::unique_ptr<Decompressor> stream(const std::string& path) const;

    class Reader;

private:
    std::shared_ptr<Reader> reader_;
};

struct NamedBytes {
    std::string name;
    Bytes bytes;
};

/// Returns an archive of uncompressed entries in the order given. Equal files give equal bytes.
Bytes storeInZip(std::span<const NamedBytes> files);

} // namespace stipple::inline io
