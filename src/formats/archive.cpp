#include "formats/archive.hpp"

#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/foreign.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace stipple::inline formats {
namespace {

using Paths = std::vector<std::string>;

std::string_view fileNameOf(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

bool hasIndexName(std::string_view path) {
    return std::ranges::count(kIndexNames, fileNameOf(path)) > 0;
}

/// macOS adds a file of attributes for each real one, with the same ending.
bool isLitter(std::string_view path) {
    return path.ends_with('/') || path.starts_with("__MACOSX/") || fileNameOf(path).starts_with("._");
}

/// Returns the least deeply nested index, and those that lie outside its folder and so cannot be its parts.
Paths outermostIndices(Paths paths) {
    std::erase_if(paths, [](const std::string& path) { return !hasIndexName(path); });
    if (paths.empty())
        return {};
    std::ranges::stable_sort(paths, {},
                             [](const std::string& path) { return std::ranges::count(path, '/'); });
    const std::string folder = paths[0].substr(0, paths[0].rfind('/') + 1);
    paths.erase(std::remove_if(paths.begin() + 1, paths.end(),
                               [&](const std::string& path) { return path.starts_with(folder); }),
                paths.end());
    return paths;
}

/// Scanning apps keep their own notes in a meta.json.
bool isSogIndex(const ByteSource& entry) {
    const Json json = Json::parse(entry);
    return json.isObject() && (json.has("means") || json.has("tree"));
}

std::string someOf(const Paths& paths) {
    constexpr std::size_t kMostNamed = 6;
    return fmt::format("{}{}", fmt::join(std::span(paths).first(std::min(paths.size(), kMostNamed)), ", "),
                       paths.size() > kMostNamed ? ", ..." : "");
}

} // namespace

std::string_view assetEndingOf(std::string_view path) {
    // A longer file ending comes before any shorter one that it ends with.
    for (const std::string_view ending :
         {".compressed.ply", ".ply", ".ply.gz", ".spz", ".sog", ".splat", ".splatv", ".ksplat", ".stipple",
          ".untoldgs", ".glb", ".gltf", ".untold", ".rad"})
        if (hasEnding(path, ending))
            return ending;
    return {};
}

bool hasAssetName(std::string_view path) {
    return hasIndexName(path) || !assetEndingOf(path).empty();
}

std::string mainEntryOf(const ZipArchive& zip) {
    Paths paths = zip.paths();
    std::erase_if(paths, isLitter);
    Paths assets = paths;
    std::erase_if(assets, [](const std::string& path) {
        return hasIndexName(path) || !(hasAssetName(path) || hasEnding(path, ".scene.json"));
    });
    if (const Paths indices = outermostIndices(paths);
        !indices.empty() && (assets.empty() || isSogIndex(*zip.open(indices[0]))))
        assets = indices;

    if (assets.size() > 1)
        fail(ErrorKind::unsupported,
             "{}: is a zip archive with several sources ({}); unpack it and name the one you want",
             zip.name(), someOf(assets));
    if (assets.size() == 1)
        return assets[0];
    for (const std::string& path : paths)
        if (const auto description = describeForeignName(path))
            fail(ErrorKind::unsupported, "{}: is a zip archive whose {} belongs to {}", zip.name(), path,
                 *description);
    fail(ErrorKind::unsupported, "{}: is a zip archive with no splat file and no {}; it holds {}", zip.name(),
         fmt::join(kIndexNames, " or "), paths.empty() ? "nothing" : someOf(paths));
}

} // namespace stipple::inline formats
