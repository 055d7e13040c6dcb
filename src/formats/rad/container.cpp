#include "formats/rad/container.hpp"

#include "core/fail.hpp"

namespace stipple::inline formats::rad {
namespace {

// The index and each chunk start alike: with a signature, the length of some JSON, and that JSON padded to a
// multiple of 8 bytes.
constexpr std::uint64_t kJsonOffset = 8;

std::uint64_t jsonLength(const ByteSource& bytes) {
    return load<std::uint32_t>(bytes.read(4, 4).data());
}

Json readHeader(const ByteSourcePtr& bytes, std::string_view signature) {
    if (asText(bytes->read(0, signature.size())) != signature)
        fail(ErrorKind::corrupt, "{}: lacks the signature {} where a header should start", bytes->name(),
             signature);
    Json json = Json::parse(*sliceOf(bytes, kJsonOffset, jsonLength(*bytes)));
    if (const Json version = json["version"]; version.count() != 1)
        version.refuse(fmt::format("is {}; only RAD version 1 can be read", version.count()),
                       ErrorKind::unsupported);
    return json;
}

ByteSourcePtr afterHeader(const ByteSourcePtr& bytes) {
    const std::uint64_t end = kJsonOffset + (jsonLength(*bytes) + 7) / 8 * 8;
    bytes->requireRange(0, end);
    return sliceOf(bytes, end, bytes->size() - end);
}

ByteSourcePtr payloadOf(const ByteSourcePtr& chunk) {
    const ByteSourcePtr rest = afterHeader(chunk);
    return sliceOf(rest, sizeof(std::uint64_t),
                   load<std::uint64_t>(rest->read(0, sizeof(std::uint64_t)).data()));
}

} // namespace

Chunk::Chunk(const ByteSourcePtr& bytes)
    : json_(readHeader(bytes, "RADC")), payload_(payloadOf(bytes)), base_(json_["base"].count()),
      count_(json_["count"].count()) {
    if (count_ > kMaxChunkSplats)
        json_["count"].refuse(
            fmt::format("is {}, more than the limit of {} splats in a chunk", count_, kMaxChunkSplats),
            ErrorKind::limit);
}

std::optional<Json> Chunk::find(std::string_view property) const {
    for (const Json& json : json_["properties"].items())
        if (json["property"].text() == property)
            return json;
    return std::nullopt;
}

Property Chunk::property(std::string_view name, std::size_t components,
                         std::optional<std::size_t> rows) const {
    const std::optional<Json> json = find(name);
    if (!json)
        json_.refuse(fmt::format("has no property \"{}\" in the chunk that starts at splat {}", name, base_));
    return {*json, payload_, rows.value_or(count_), components};
}

Index::Index(const ByteSourcePtr& source) : json_(readHeader(source, "RAD0")), body_(afterHeader(source)) {
    if (const Json type = json_["type"]; type.text() != "gsplat")
        type.refuse(fmt::format("is {:?}; only \"gsplat\" can be read", type.text()), ErrorKind::unsupported);
}

Chunk Index::openChunk(std::size_t number) const {
    const Json entry = json_["chunks"].at(number);
    if (const auto name = entry.find("filename"))
        return Chunk(body_->sibling(name->relativePath()));
    return Chunk(sliceOf(body_, entry["offset"].count(), entry["bytes"].count()));
}

} // namespace stipple::inline formats::rad
