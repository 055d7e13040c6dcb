#pragma once

#include "formats/json.hpp"

#include <map>
#include <set>

namespace stipple::inline formats::gltf {

/// Reads the values of an accessor by range.
class Accessor {
public:
    std::uint64_t count() const { return count_; }
    std::size_t components() const { return components_; }

    /// Returns items `first` onwards as floats, `components()` each.
    std::vector<float> read(std::uint64_t first, std::size_t count) const;

    bool holdsIndices() const;

    /// Works like read() for an accessor of indices, and returns them exactly.
    std::vector<std::uint32_t> readIndices(std::uint64_t first, std::size_t count) const;

private:
    friend class Document;

    std::size_t itemSize() const;
    std::uint64_t byteLength() const;

    ByteSourcePtr bytes_;
    std::uint64_t count_ = 0;
    std::size_t components_ = 0;
    std::size_t stride_ = 0;
    std::size_t type_ = 0;
    bool normalised_ = false;
};

/// Holds the JSON and buffers of a .gltf or .glb file. Unlike a general loader it reads no buffer whole. Only
/// compressed views, and the indices of sparse accessors, are held in memory.
class Document {
public:
    Document(const ByteSourcePtr& source, const std::optional<Json>& json);

    const std::string& name() const { return source_->name(); }
    const Json& json() const { return *json_; }

    /// Returns the item of a top-level list that `index` refers to.
    Json item(const std::string& list, const Json& index) const;

    ByteSourcePtr bufferView(const Json& index);

    /// Opens the file that a URI names, or the data that it holds.
    ByteSourcePtr openUri(const Json& uri) const;

    /// Refuses an accessor whose items have fewer than `components` components.
    Accessor accessor(const Json& index, std::size_t components);

private:
    void openContainer();
    ByteSourcePtr openBuffer(const Json& buffer) const;
    ByteSourcePtr rangeOfBuffer(const Json& range);
    ByteSourcePtr sparseBytes(const Json& sparse, const Accessor& dense);
    void countExpansion(const Json& place, std::uint64_t bytes);

    ByteSourcePtr source_;
    std::optional<Json> json_;
    ByteSourcePtr binaryChunk_;

    // Buffers, views and accessors are kept by their numbers in the file.
    std::map<std::uint64_t, ByteSourcePtr> buffers_;
    std::map<std::uint64_t, ByteSourcePtr> unpackedViews_;
    std::map<std::uint64_t, ByteSourcePtr> sparseAccessors_;

    /// Buffers of one size count once, since a file may name the same bytes in any number of ways.
    std::set<std::uint64_t> bufferSizes_;
    std::uint64_t storedBytes_ = 0;
    std::uint64_t expandedBytes_ = 0;
};

std::optional<Json> extensionOf(const Json& object, std::string_view name);

} // namespace stipple::inline formats::gltf
