#pragma once

#include "formats/json.hpp"

#include <map>

namespace stipple::inline formats::gltf {

/// The values of an accessor, read by range.
class Accessor {
public:
    std::uint64_t count() const { return count_; }
    std::size_t components() const { return components_; }

    /// Items `first` onwards as floats, `components()` each.
    std::vector<float> read(std::uint64_t first, std::size_t count) const;

    bool holdsIndices() const;

    /// The same, exactly, if it holds indices.
    std::vector<std::uint32_t> readIndices(std::uint64_t first, std::size_t count) const;

private:
    friend class Document;

    ByteSourcePtr bytes_;
    std::uint64_t count_ = 0;
    std::size_t components_ = 0;
    std::size_t stride_ = 0;
    std::size_t type_ = 0;
    bool normalised_ = false;
};

/// The JSON and buffers of a .gltf or .glb file. Unlike a general loader it reads no buffer whole.
class Document {
public:
    Document(const ByteSourcePtr& source, const std::optional<Json>& json);

    const std::string& name() const { return source_->name(); }
    const Json& json() const { return *json_; }

    /// The item of a top-level list that `index` refers to.
    Json item(const std::string& list, const Json& index) const;

    ByteSourcePtr bufferView(const Json& index);

    /// The file that it names, or the data that it holds.
    ByteSourcePtr openUri(const Json& uri) const;

    /// Refused unless its items have at least `components`.
    Accessor accessor(const Json& index, std::size_t components);

private:
    void openContainer();
    ByteSourcePtr openBuffer(const Json& buffer) const;

    ByteSourcePtr source_;
    std::optional<Json> json_;
    ByteSourcePtr binaryChunk_;
    std::map<std::uint64_t, ByteSourcePtr> buffers_;
};

std::optional<Json> extensionOf(const Json& object, std::string_view name);

} // namespace stipple::inline formats::gltf
