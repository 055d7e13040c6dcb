#pragma once

#include "formats/untoldgs/layout.hpp"
#include "io/byte_source.hpp"

#include <stipple/splats.hpp>

namespace stipple::inline formats::untoldgs {

/// Reads and checks the header, the indexes and the tree, and no payload.
Index readIndex(const ByteSource& source);

/// Throws ErrorKind::corrupt unless `crc` is the entry's own.
void requireCrc(const ChunkEntry& entry, std::size_t chunk, std::uint32_t crc, const std::string& file);

/// Reads an open file chunk by chunk, from any number of threads. Any bytes are safe, and a damaged chunk
/// leaves the others readable.
class File {
public:
    explicit File(ByteSourcePtr source);

    const Index& index() const { return index_; }

    /// Throws if the file has no such level or chunk.
    const ChunkEntry& entry(std::size_t level, std::size_t chunk) const;

    /// Coarse levels have no SH.
    int shDegreeOf(std::size_t level) const { return level == 0 ? index_.header.storedShDegree() : 0; }

    /// Returns the records and then the SH bytes, with the checksum verified. The result is empty where a
    /// chunk lacks a coarse level.
    Bytes readChunk(std::size_t level, std::size_t chunk) const;

    /// Reads, verifies and decodes a chunk over the splats from `first` on, as decodeRecords() does.
    void decodeChunk(std::size_t level, std::size_t chunk, Splats& into, std::size_t first) const;

private:
    ByteSourcePtr source_;
    Index index_;
};

} // namespace stipple::inline formats::untoldgs
