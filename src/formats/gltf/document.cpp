#include "formats/gltf/document.hpp"

#include "core/fail.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/gltf/meshopt.hpp"
#include "formats/gltf/sparse.hpp"
#include "io/url.hpp"

#include <nettle/base64.h>

#include <algorithm>
#include <limits>

namespace stipple::inline formats::gltf {
namespace {

/// Compressed views and sparse accessors may together stand for a little, and for this many times the size of
/// the buffers, up to the size of the largest GLB.
constexpr std::uint64_t kFreeExpandedBytes = 1 << 20;
constexpr std::uint64_t kMaxExpansion = 256;
constexpr std::uint64_t kMaxExpandedBytes = std::uint64_t{1} << 32;

template <typename T>
float loadComponent(const std::uint8_t* from, bool normalised) {
    const auto value = static_cast<float>(load<T>(from));
    if (!normalised || std::is_floating_point_v<T>)
        return value;
    return std::max(-1.0F, value / static_cast<float>(std::numeric_limits<T>::max()));
}

struct ComponentType {
    std::uint64_t code;
    std::size_t size;
    float (*load)(const std::uint8_t*, bool);
};

constexpr std::array<ComponentType, 6> kComponentTypes{{{5120, 1, loadComponent<std::int8_t>},
                                                        {5121, 1, loadComponent<std::uint8_t>},
                                                        {5122, 2, loadComponent<std::int16_t>},
                                                        {5123, 2, loadComponent<std::uint16_t>},
                                                        {5125, 4, loadComponent<std::uint32_t>},
                                                        {5126, 4, loadComponent<float>}}};

/// Returns the index of an accessor's type in kComponentTypes, or the table's size if the type is unknown.
std::size_t componentTypeOf(const Json& json) {
    return std::ranges::find(kComponentTypes, json["componentType"].count(), &ComponentType::code) -
           kComponentTypes.begin();
}

std::optional<Bytes> base64Decoded(std::string_view text) {
    base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    std::size_t size = BASE64_DECODE_LENGTH(text.size());
    Bytes bytes(size);
    if (base64_decode_update(&decoder, &size, bytes.data(), text.size(), text.data()) == 0)
        return std::nullopt;
    bytes.resize(size);
    return bytes;
}

} // namespace

std::size_t Accessor::itemSize() const {
    return components_ * kComponentTypes[type_].size;
}

std::uint64_t Accessor::byteLength() const {
    return count_ == 0 ? 0 : (count_ - 1) * stride_ + itemSize();
}

std::vector<float> Accessor::read(std::uint64_t first, std::size_t count) const {
    const ComponentType& type = kComponentTypes[type_];
    const Bytes bytes = bytes_->read(first * stride_, (count - 1) * stride_ + itemSize());
    std::vector<float> values(count * components_);
    for (std::size_t i = 0; i < count; ++i)
        for (std::size_t component = 0; component < components_; ++component)
            values[i * components_ + component] =
                type.load(&bytes[i * stride_ + component * type.size], normalised_);
    return values;
}

bool Accessor::holdsIndices() const {
    const std::uint64_t code = kComponentTypes[type_].code;
    return components_ == 1 && (code == 5121 || code == 5123 || code == 5125);
}

std::vector<std::uint32_t> Accessor::readIndices(std::uint64_t first, std::size_t count) const {
    const std::size_t size = kComponentTypes[type_].size;
    const Bytes bytes = bytes_->read(first * stride_, (count - 1) * stride_ + size);
    std::vector<std::uint32_t> indices(count);
    for (std::size_t i = 0; i < count; ++i)
        std::memcpy(&indices[i], &bytes[i * stride_], size);
    return indices;
}

Document::Document(const ByteSourcePtr& source, const std::optional<Json>& json)
    : source_(source), json_(json) {
    if (!json_)
        openContainer();
}

void Document::openContainer() {
    const auto [magic, version, length, jsonLength, type] =
        load<std::array<std::uint32_t, 5>>(source_->read(0, 20).data());
    if (version != 2 || type != kJsonChunk)
        fail(ErrorKind::unsupported,
             "{}: is GLB version {}, or does not start with JSON; only version 2 can be read",
             source_->name(), version);
    source_->requireRange(0, length);
    json_ = Json::parse(*sliceOf(source_, 20, jsonLength));
    if (const std::uint64_t offset = std::uint64_t{20} + jsonLength; offset < length) {
        const auto [binaryLength, binaryType] =
            load<std::array<std::uint32_t, 2>>(source_->read(offset, 8).data());
        if (binaryType == kBinaryChunk)
            binaryChunk_ = sliceOf(source_, offset + 8, binaryLength);
    }
}

Json Document::item(const std::string& list, const Json& index) const {
    return json()[list].at(index.count());
}

ByteSourcePtr Document::openBuffer(const Json& buffer) const {
    return !buffer.has("uri") && binaryChunk_ ? binaryChunk_ : openUri(buffer["uri"]);
}

ByteSourcePtr Document::openUri(const Json& uri) const {
    const std::string text = uri.text();
    if (!text.starts_with("data:")) {
        // A whole URL, or a query, goes to the server as it is written.
        const std::size_t length = isUrl(text) ? 0 : lengthOfPath(text);
        return source_->sibling(
            checkedRelativePath(percentDecoded(text.substr(0, length)) + text.substr(length), uri));
    }
    constexpr std::string_view kMark = ";base64,";
    const std::size_t mark = text.find(kMark);
    auto bytes = mark == std::string::npos
                     ? std::nullopt
                     : base64Decoded(std::string_view(text).substr(mark + kMark.size()));
    if (!bytes)
        uri.refuse("is not data in base64");
    return memorySource(source_->name(), std::move(*bytes));
}

/// `range` is a buffer view, or the extension that says where a view's compressed bytes are.
ByteSourcePtr Document::rangeOfBuffer(const Json& range) {
    ByteSourcePtr& buffer = buffers_[range["buffer"].count()];
    if (!buffer) {
        buffer = openBuffer(item("buffers", range["buffer"]));
        if (bufferSizes_.insert(buffer->size()).second)
            storedBytes_ += std::min(buffer->size(), kMaxExpandedBytes);
    }
    return sliceOf(buffer, range.countOr("byteOffset", 0), range["byteLength"].count());
}

/// Counts bytes that the file stands for without storing them. The limit is on their sum, since any number of
/// views and accessors may share the same few bytes.
void Document::countExpansion(const Json& place, std::uint64_t bytes) {
    const std::uint64_t limit =
        std::min(kMaxExpandedBytes, kFreeExpandedBytes + kMaxExpansion * storedBytes_);
    if (bytes > limit - expandedBytes_)
        place.refuse(
            fmt::format("takes the file's compressed and sparse data past the limit of {} bytes, for "
                        "buffers of {}",
                        limit, storedBytes_),
            ErrorKind::limit);
    expandedBytes_ += bytes;
}

ByteSourcePtr Document::bufferView(const Json& index) {
    const Json view = item("bufferViews", index);
    std::optional<Json> meshopt;
    if (const auto extensions = view.find("extensions")) {
        for (const std::string& name : extensions->keys()) {
            if (name == kMeshoptExtension || name == kFirstMeshoptExtension)
                meshopt = extensions->find(name);
            else if (name.ends_with("_compression"))
                view.refuse(fmt::format("uses {:?}, which cannot be read", name), ErrorKind::unsupported);
        }
    }
    if (!meshopt)
        return rangeOfBuffer(view);

    // The view's own buffer is a fallback for other readers, and need not exist.
    ByteSourcePtr& unpacked = unpackedViews_[index.count()];
    if (!unpacked) {
        const ByteSourcePtr packed = rangeOfBuffer(*meshopt);
        countExpansion(*meshopt, std::max(meshoptSize(*meshopt), packed->size()));
        unpacked = memorySource(name(), decodeMeshopt(*meshopt, packed->read(0, packed->size())));
    }
    return unpacked;
}

/// Returns the bytes of `dense` with the items that `sparse` replaces. If it has no bytes, the rest are
/// zeros.
ByteSourcePtr Document::sparseBytes(const Json& sparse, const Accessor& dense) {
    const auto bytesOf = [&](const Json& part, std::uint64_t size) {
        return sliceOf(bufferView(part["bufferView"]), part.countOr("byteOffset", 0), size);
    };
    Accessor indices;
    indices.count_ = sparse["count"].count(dense.count_);
    indices.components_ = 1;
    indices.type_ = componentTypeOf(sparse["indices"]);
    if (indices.type_ == kComponentTypes.size() || !indices.holdsIndices())
        sparse["indices"].refuse("must be unsigned whole numbers");
    indices.stride_ = indices.itemSize();
    indices.bytes_ = bytesOf(sparse["indices"], indices.byteLength());

    Replacements replacements{.values = bytesOf(sparse["values"], indices.count_ * dense.itemSize()),
                              .itemSize = dense.itemSize()};
    countExpansion(sparse, indices.count_ * sizeof(std::uint32_t) + (dense.bytes_ ? 0 : dense.byteLength()));
    if (indices.count_ > 0) {
        replacements.indices = indices.readIndices(0, indices.count_);
        if (std::ranges::adjacent_find(replacements.indices, std::greater_equal()) !=
                replacements.indices.end() ||
            replacements.indices.back() >= dense.count_)
            sparse["indices"].refuse(fmt::format("must ascend, and stay below {}", dense.count_));
    }
    return withReplacements(dense.bytes_, dense.byteLength(), dense.stride_, std::move(replacements));
}

Accessor Document::accessor(const Json& index, std::size_t components) {
    constexpr std::array<std::string_view, 4> kShapes{"SCALAR", "VEC2", "VEC3", "VEC4"};
    const Json json = item("accessors", index);
    const auto view = json.find("bufferView");
    const auto sparse = json.find("sparse");
    if (!view && !sparse)
        json.refuse("has no data, or is compressed in a way that cannot be read", ErrorKind::unsupported);
    Accessor accessor;
    accessor.count_ = json["count"].count(UINT32_MAX);
    accessor.components_ = std::ranges::find(kShapes, json["type"].text()) - kShapes.begin() + 1;
    accessor.type_ = componentTypeOf(json);
    if (accessor.components_ < components || accessor.components_ > kShapes.size() ||
        accessor.type_ == kComponentTypes.size())
        json.refuse(fmt::format("must be a {} of a known component type", kShapes[components - 1]));
    accessor.normalised_ = json.has("normalized") && json["normalized"].boolean();

    accessor.stride_ = accessor.itemSize();
    if (view) {
        if (const auto stride = item("bufferViews", *view).find("byteStride"))
            accessor.stride_ = std::max<std::size_t>(accessor.stride_, stride->count(4096));
        accessor.bytes_ = sliceOf(bufferView(*view), json.countOr("byteOffset", 0), accessor.byteLength());
    }
    if (sparse) {
        ByteSourcePtr& bytes = sparseAccessors_[index.count()];
        if (!bytes)
            bytes = sparseBytes(*sparse, accessor);
        accessor.bytes_ = bytes;
    }
    return accessor;
}

std::optional<Json> extensionOf(const Json& object, std::string_view name) {
    const auto extensions = object.find("extensions");
    return extensions ? extensions->find(std::string(name)) : std::nullopt;
}

} // namespace stipple::inline formats::gltf
