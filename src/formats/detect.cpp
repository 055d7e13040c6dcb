#include "formats/detect.hpp"

#include "core/fail.hpp"
#include "formats/archive.hpp"
#include "formats/dot_stipple/layout.hpp"
#include "formats/foreign.hpp"
#include "formats/sequence/frame_names.hpp"
#include "formats/splat/dot_splat.hpp"
#include "formats/splat/ksplat.hpp"
#include "formats/splat/splatv.hpp"
#include "formats/untold/pack.hpp"
#include "io/read_ahead.hpp"
#include "io/referrer.hpp"
#include "io/replacement.hpp"
#include "io/spool.hpp"
#include "io/url.hpp"

#include <algorithm>

namespace stipple::inline formats {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeadBytes = 4096;

/// A SOG in a zip archive, sent in gzip, has two wrappings.
constexpr int kMaxWrappings = 3;

/// Returns the text without a byte order mark and leading white space.
std::string_view textStart(std::string_view head) {
    if (head.starts_with("\xEF\xBB\xBF"))
        head.remove_prefix(3);
    return head.substr(std::min(head.size(), head.find_first_not_of(" \t\r\n")));
}

Format formatOfJson(const Json& json) {
    if (json.isObject()) {
        if (const auto description = describeForeignIndex(json); description && !json.has("entities"))
            json.refuse(fmt::format("is {}", *description), ErrorKind::unsupported);
        if (json.has("entities") || isUntoldPack(json))
            return Format::scene;
        if (json.has("lodLevels") || json.has("tree"))
            return Format::streamedSog;
        if (json.has("means"))
            return Format::sog;
        if (json.has("root") && json.has("geometricError"))
            return Format::tileset;
        if (const auto used = json.find("extensionsUsed");
            used && used->isList() && std::ranges::count(used->texts(), "3DTILES_tileset") > 0)
            json.refuse("is a tileset of 3D Tiles 2.0; only 1.0 and 1.1 can be read", ErrorKind::unsupported);
        if (json.has("asset"))
            return Format::gltf;
        if (json.has("streaming_defaults"))
            json.refuse(R"(is a tile manifest; name it as "tiles" in a scene file)", ErrorKind::unsupported);
    }
    if (json.isObject() ? json.has("frames")
                        : json.isList() && json.size() > 0 && json.at(0).isObject() && json.at(0).has("fx"))
        json.refuse("lists cameras, not splats", ErrorKind::unsupported);
    json.refuse("is JSON, but not a scene file (\"entities\"), a SOG (\"means\"), a Streamed SOG (\"tree\") "
                "or glTF (\"asset\")",
                ErrorKind::unsupported);
}

std::optional<Format> formatOfBinary(const Bytes& head) {
    const std::string_view text = asText(head);
    const std::string_view start = textStart(text);
    if (start.starts_with("ply\n") || start.starts_with("ply\r") || start.starts_with("ply "))
        return Format::ply;
    if (text.starts_with("NGSP"))
        return Format::spz;
    if (text.starts_with("RAD0"))
        return Format::rad;
    if (text.starts_with("glTF"))
        return Format::gltf;
    if (text.starts_with(dot_stipple::kMagic))
        return Format::dotStipple;
    if (looksLikeSplatv(head))
        return Format::splatv;
    if (text.starts_with("UTGS"))
        return Format::untoldgs;
    if (text.starts_with("UNTOLD\0\0"sv))
        return Format::untold;
    // The .ksplat and .splat formats have no signature, and may begin with any of the short ones that follow.
    if (looksLikeKsplat(head))
        return Format::ksplat;
    if (looksLikeDotSplat(head))
        return Format::splat;
    if (text.starts_with("\x1F\x8B"))
        return Format::spz;
    return std::nullopt;
}

bool isZip(const Bytes& head) {
    return asText(head).starts_with("PK\3\4"sv) || asText(head).starts_with("PK\5\6"sv);
}

/// Returns the format that a file's start shows, or nothing if it is JSON or a zip archive. Throws if it is
/// none of these.
std::optional<Format> formatOfHead(const Bytes& head, const std::string& name) {
    if (head.empty())
        fail(ErrorKind::corrupt, "{}: is empty", name);
    if (isZip(head))
        return std::nullopt;
    // One kind of .splat4d has no header, and its records begin as those of a .splat do.
    if (hasEnding(pathOf(name), ".splat4d"))
        fail(ErrorKind::unsupported, "{}: is {}", name, describeForeignName(".splat4d").value());
    if (const auto format = formatOfBinary(head))
        return format;
    const std::string_view start = textStart(asText(head));
    if (start.empty() || start.starts_with('{') || start.starts_with('[') || start.starts_with("//") ||
        start.starts_with("/*"))
        return std::nullopt;
    if (start.starts_with(kUnfinishedNote))
        fail(ErrorKind::unsupported,
             "{}: is part of a set of files that a conversion has not finished replacing; if that was "
             "killed, convert again",
             name);
    if (const auto description = describeForeignContent(start))
        fail(ErrorKind::unsupported, "{}: is {}", name, *description);
    if (hasEnding(name, ".splat"))
        return Format::splat;
    // The file's bytes are not shown, since a scene file may name any file at all.
    fail(ErrorKind::unsupported, "{}: is not in a format that Stipple reads", name);
}

DetectedSource detectUnwrapped(const ByteSourcePtr& bytes, const Bytes& head) {
    if (const auto format = formatOfHead(head, bytes->name()))
        return {*format, bytes};
    if (isZip(head))
        fail(ErrorKind::unsupported, "{}: is a zip archive within another; unpack it first", bytes->name());
    const Json json = Json::parse(*bytes);
    return {formatOfJson(json), bytes, json};
}

/// SPZ before version 4 is gzip by its own rules.
bool isGzipAroundAFile(const Bytes& head) {
    if (!asText(head).starts_with("\x1F\x8B") || formatOfBinary(head) != Format::spz)
        return false;
    std::array<std::uint8_t, 8> start{};
    try {
        GzipDecompressor(memorySource("", head)).readSome(start);
    } catch (const Error&) {
        return false;
    }
    return !asText(start).starts_with("NGSP") || start[4] >= 4;
}

/// Describes a file that is packed in another.
struct Packed {
    std::unique_ptr<Decompressor> stream;
    std::string name;
};

std::optional<Packed> packedIn(const ByteSourcePtr& bytes) {
    const Bytes head = bytes->head(kHeadBytes);
    if (isGzipAroundAFile(head))
        return Packed{std::make_unique<GzipDecompressor>(bytes), bytes->name()};
    if (!isZip(head))
        return std::nullopt;
    const ZipArchive zip(bytes);
    const std::string entry = mainEntryOf(zip);
    // These formats may name other entries, so they are read within the archive.
    if (std::ranges::any_of(std::array{".json", ".gltf", ".glb", ".untold", ".rad"},
                            [&](const char* ending) { return hasEnding(entry, ending); }))
        return std::nullopt;
    return Packed{zip.stream(entry), bytes->name() + "/" + entry};
}

/// Refuses a file of no known format by its start, before the rest is unpacked.
Spool unpack(const Packed& packed, std::uint64_t limit, const Job& job) {
    Spool spool;
    for (Bytes piece(kHeadBytes);; piece.resize(1 << 20)) {
        job.throwIfCancelled();
        piece.resize(packed.stream->readSome(piece));
        if (spool.size() == 0)
            formatOfHead(piece, packed.name);
        if (piece.empty())
            return spool;
        if (piece.size() > limit - spool.size())
            fail(ErrorKind::limit, "{}: unpacks to more than the limit of {} times its size", packed.name,
                 GzipDecompressor::kMaxRatio);
        spool.append(piece);
    }
}

DetectedSource openAndDetect(const std::string& source, const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    ResourcePtr file = opener->openSource(source, kIndexNames, job);
    const auto referrer = std::make_shared<Referrer>(opener, file->description());
    ByteSourcePtr bytes = sourceOver(withReadAhead(file), referrer, job);
    const std::uint64_t limit =
        std::min(bytes->size(), UINT64_MAX / GzipDecompressor::kMaxRatio) * GzipDecompressor::kMaxRatio;
    for (int wrappings = 0; const std::optional<Packed> packed = packedIn(bytes); ++wrappings) {
        if (wrappings == kMaxWrappings)
            fail(ErrorKind::limit, "{}: is packed more than the limit of {} times", bytes->name(), wrappings);
        Resource::Description description = file->description();
        description.name = packed->name;
        file = resourceOver(unpack(*packed, limit, job), std::move(description));
        bytes = sourceOver(file, referrer, job);
        opener->keepSource(source, file);
    }
    DetectedSource detected = detectSource(bytes);
    detected.file = file;
    detected.referrer = referrer;
    // A scene file may name any file, which nobody expects of a capture that they were sent.
    if (detected.format == Format::scene && hasAssetName(bytes->name()))
        fail(ErrorKind::unsupported,
             "{}: is a scene file under the name of an asset; if you trust it, rename it to end in "
             ".scene.json",
             bytes->name());
    return detected;
}

} // namespace

bool hasEnding(std::string_view path, std::string_view ending) {
    return lowerCased(path).ends_with(ending);
}

DetectedSource detectSource(const ByteSourcePtr& bytes) {
    if (const Bytes head = bytes->head(kHeadBytes); !isZip(head))
        return detectUnwrapped(bytes, head);
    const ZipArchive zip(bytes);
    const ByteSourcePtr entry = zip.open(mainEntryOf(zip));
    DetectedSource detected = detectUnwrapped(entry, entry->head(kHeadBytes));
    if (detected.format == Format::scene || detected.format == Format::untold)
        fail(ErrorKind::unsupported, "{}: is a scene, which cannot be read from an archive; unpack it first",
             detected.bytes->name());
    detected.isArchived = true;
    return detected;
}

DetectedSource detectSource(const std::string& source, const Job& job) {
    DetectedSource detected{};
    std::vector<std::string> frames = framesOf(source, job);
    const std::string first = frames.empty() ? source : frames.front();
    explainingForeignNames(first, [&] { detected = openAndDetect(first, job); });
    if (!frames.empty()) {
        detected.format = Format::sequence;
        detected.frames = std::move(frames);
    }
    return detected;
}

} // namespace stipple::inline formats
