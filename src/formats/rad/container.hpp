#pragma once

#include "formats/rad/property.hpp"

// A RAD file is an index in JSON, and chunks of splats that follow it or lie in .radc files beside it.

namespace stipple::inline formats::rad {

/// A chunk is decoded whole. Spark puts 65,536 splats in each.
inline constexpr std::uint64_t kMaxChunkSplats = 1 << 18;

/// Holds a chunk whose header has been read.
class Chunk {
public:
    explicit Chunk(const ByteSourcePtr& bytes);

    /// Returns the number of the chunk's first splat in the whole file.
    std::uint64_t base() const { return base_; }
    std::size_t count() const { return count_; }

    bool has(std::string_view property) const { return find(property).has_value(); }

    /// Refuses the chunk if it has no such property. There is a row for each splat, unless `rows` is given.
    Property property(std::string_view name, std::size_t components,
                      std::optional<std::size_t> rows = std::nullopt) const;

private:
    std::optional<Json> find(std::string_view property) const;

    Json json_;
    ByteSourcePtr payload_;
    std::uint64_t base_;
    std::size_t count_;
};

/// Reads the index of a .rad file.
class Index {
public:
    explicit Index(const ByteSourcePtr& source);

    const Json& json() const { return json_; }
    std::size_t chunkCount() const { return json_["chunks"].size(); }
    Chunk openChunk(std::size_t number) const;

private:
    Json json_;
    ByteSourcePtr body_;
};

} // namespace stipple::inline formats::rad
