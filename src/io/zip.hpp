#pragma once

#include "io/byte_source.hpp"

namespace stipple::inline io {

/// More than the largest WebP image needs.
inline constexpr std::uint64_t kMaxZipEntryBytes = std::uint64_t{1280} << 20;

/// Opens the least deeply nested entry of a zip archive whose file name is one of `fileNames`; of equals, the
/// earliest in that list. Its siblings are the other entries. An entry is checked when it is read to its end.
ByteSourcePtr openZipEntry(ByteSourcePtr archive, std::span<const std::string_view> fileNames);

struct NamedBytes {
    std::string name;
    Bytes bytes;
};

/// An archive of uncompressed entries in the order given. Equal files give equal bytes.
Bytes storeInZip(std::span<const NamedBytes> files);

} // namespace stipple::inline io
