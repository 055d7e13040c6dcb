#pragma once

#include "formats/untold/layout.hpp"
#include "io/bytes.hpp"

#include <map>
#include <string>

namespace stipple::inline formats::untold {

inline constexpr std::uint64_t kMaxFileBytes = std::uint64_t{4} << 30;

/// One compressed chunk may unpack to the first size if it has vertices or indices, and else to the second.
inline constexpr std::uint64_t kMaxUnpackedGeometryBytes = std::uint64_t{2000} << 20;
inline constexpr std::uint64_t kMaxUnpackedTableBytes = std::uint64_t{256} << 20;

struct Chunk {
    ChunkEntry entry;
    ByteView stored;
};

/// Holds the header and chunks of a file, whose bytes must outlive it. Any bytes are safe.
class Container {
public:
    /// Checks the header, the chunk table and the hash.
    Container(ByteView bytes, std::string name);

    const std::string& name() const { return name_; }
    ByteView bytes() const { return bytes_; }
    const Header& header() const { return header_; }

    /// Returns the first chunk of a type, or null.
    const ChunkEntry* find(ChunkType type) const;

    /// Returns the content of the first chunk of a type, which lasts as long as the container does. It is
    /// empty if there is no such chunk.
    ByteView unpack(ChunkType type);

    /// Returns all chunks, in the order of the table.
    std::vector<Chunk> chunks() const;

private:
    void checkHeader() const;
    void checkTable() const;
    ByteView storedBytes(const ChunkEntry& entry) const;
    Bytes inflate(const ChunkEntry& entry) const;

    ByteView bytes_;
    std::string name_;
    Header header_{};
    std::vector<ChunkEntry> table_;
    std::map<ChunkType, Bytes> inflated_;
};

/// Returns a file of these chunks in this order. Only their offsets, their count and a hash that is not zero
/// change.
Bytes assemble(Header header, std::span<const Chunk> chunks);

} // namespace stipple::inline formats::untold
