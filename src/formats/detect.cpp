#include "formats/detect.hpp"

#include "core/fail.hpp"
#include "formats/splat/dot_splat.hpp"
#include "formats/splat/ksplat.hpp"
#include "io/opener.hpp"
#include "io/read_ahead.hpp"
#include "io/replacement.hpp"
#include "io/url.hpp"
#include "io/zip.hpp"

#include <algorithm>

namespace stipple::inline formats {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kHeadBytes = 4096;

/// An index of levels comes first, since it may have a SOG beside it.
constexpr std::array kIndexNames{"lod-meta.json"sv, "meta.json"sv};

struct Impostor {
    std::string_view start;
    std::string_view description;
};

constexpr std::array kImpostors{
    Impostor{kUnfinishedNote, "part of a set of files that a conversion has not finished replacing; if that "
                              "was killed, convert again"},
    Impostor{"version https://git-lfs", "a Git LFS pointer, not the file itself; run `git lfs pull`"},
    Impostor{"<", "an HTML or XML page, not splats; the download probably gave an error or sign-in page"},
    Impostor{"\xFF\xFE", "text in UTF-16; save it as UTF-8"},
    Impostor{"\xFE\xFF", "text in UTF-16; save it as UTF-8"},
    Impostor{"RIFF", "an image; for an unbundled SOG, name its meta.json or its folder"},
    Impostor{"\x89PNG", "an image, not splats"},
    Impostor{"\xFF\xD8\xFF", "an image, not splats"},
    Impostor{"LASF", "a LAS point cloud, not Gaussian splats"},
};

/// Without a byte order mark and leading white space.
std::string_view textStart(std::string_view head) {
    if (head.starts_with("\xEF\xBB\xBF"))
        head.remove_prefix(3);
    return head.substr(std::min(head.size(), head.find_first_not_of(" \t\r\n")));
}

Format formatOfJson(const Json& json) {
    if (json.isObject()) {
        if (json.has("entities"))
            return Format::scene;
        if (json.has("lodLevels") || json.has("tree"))
            return Format::streamedSog;
        if (json.has("means"))
            return Format::sog;
        if (json.has("root") && json.has("geometricError"))
            json.refuse("is a 3D Tiles tileset, which cannot be read whole; name the .glb of a tile",
                        ErrorKind::unsupported);
        if (json.has("asset"))
            return Format::gltf;
    }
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
    if (text.starts_with("glTF"))
        return Format::gltf;
    if (text.starts_with("UTGS"))
        return Format::untoldgs;
    if (text.starts_with("UNTOLD\0\0"sv))
        return Format::untold;
    // These two have no signature, and may begin with any of the short ones that follow.
    if (looksLikeKsplat(head))
        return Format::ksplat;
    if (looksLikeDotSplat(head))
        return Format::splat;
    if (text.starts_with("\x1F\x8B"))
        return Format::spz;
    return std::nullopt;
}

} // namespace

bool hasEnding(std::string_view path, std::string_view ending) {
    return lowerCased(path).ends_with(ending);
}

DetectedSource detectSource(const ByteSourcePtr& bytes) {
    const Bytes head = bytes->head(kHeadBytes);
    if (head.empty())
        fail(ErrorKind::corrupt, "{}: is empty", bytes->name());
    const bool zipped = asText(head).starts_with("PK\3\4"sv);
    if (const auto format = formatOfBinary(head); format && !zipped)
        return {*format, bytes};

    const std::string_view start = textStart(asText(head));
    if (zipped || start.starts_with('{') || start.starts_with('[') || start.starts_with("//") ||
        start.starts_with("/*")) {
        const ByteSourcePtr index = zipped ? openZipEntry(bytes, kIndexNames) : bytes;
        const Json json = Json::parse(*index);
        return {formatOfJson(json), index, json};
    }
    for (const Impostor& impostor : kImpostors)
        if (start.starts_with(impostor.start))
            fail(ErrorKind::unsupported, "{}: is {}", bytes->name(), impostor.description);
    if (hasEnding(bytes->name(), ".splat"))
        return {Format::splat, bytes};
    fail(ErrorKind::unsupported, "{}: is not in a format that Stipple reads; it begins {:?}", bytes->name(),
         start.substr(0, 16));
}

DetectedSource detectSource(const std::string& source, const Job& job) {
    const std::shared_ptr<Opener> opener = Opener::of(job);
    const ResourcePtr file = opener->openSource(source, kIndexNames, job);
    const ByteSourcePtr bytes = opener->sourceOver(withReadAhead(file), job);
    DetectedSource detected = detectSource(bytes);
    detected.file = file;
    detected.isArchived = detected.bytes != bytes;
    return detected;
}

} // namespace stipple::inline formats
