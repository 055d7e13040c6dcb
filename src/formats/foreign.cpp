#include "formats/foreign.hpp"

#include "core/fail.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <array>
#include <filesystem>

namespace stipple::inline formats {
namespace {

namespace fs = std::filesystem;

/// Unused places in the lists are empty.
struct Foreign {
    std::string_view description;
    std::array<std::string_view, 6> starts;
    std::array<std::string_view, 7> endings;

    /// If this is set, such a file tells what the whole folder around it is.
    bool marksFolder = false;
};

constexpr auto kForeign = std::to_array<Foreign>({
    {"a Git LFS pointer, not the file itself; run `git lfs pull`", {"version https://git-lfs"}},
    {"an HTML or XML page, not splats; the download probably gave an error or sign-in page", {"<"}},
    {"text in UTF-16; save it as UTF-8", {"\xFF\xFE", "\xFE\xFF"}},
    {"Markdown; remove the lines of backticks around the JSON", {"```"}},
    {"an image; for an unbundled SOG, name its meta.json or its folder", {"RIFF"}},
    {"an image, not splats", {"\x89PNG", "\xFF\xD8\xFF"}},
    {"a LAS point cloud, not Gaussian splats", {"LASF"}},
    {"an E57 or PCD point cloud, not Gaussian splats", {"ASTM-E57", "# .PCD"}},
    {"an archive or a compressed file of another kind than zip and gzip; unpack it first",
     {"7z\xBC\xAF", "Rar!", "BZh", "\xFD\x37zXZ", "\x28\xB5\x2F\xFD"},
     {".tar", ".tar.gz", ".tgz"}},
    {"an XGRIDS LCC scene, which Stipple does not read; splat-transform converts it to PLY",
     {},
     {".lcc", ".lcc2"},
     true},
    {"one chunk of a RAD scene; name the .rad that lists it", {"RADC"}, {".radc"}},
    {"a TSOG clip, which Stipple does not read; export its frames as PLY", {}, {".tsog"}},
    {"a .sogst or .sog4d clip, which Stipple does not read; export its frames as PLY",
     {},
     {".sogst", ".sog4d"}},
    {"an .asog clip, which Stipple does not read; export its frames as PLY", {"ASOG"}, {".asog"}},
    {"a .4dgs clip, which Stipple does not read; export its frames as PLY",
     {"\x89"
      "4DGS1"},
     {".4dgs"}},
    {"a .splat4d clip, which Stipple does not read; export its frames as PLY", {"SP4D"}, {".splat4d"}},
    {"a video; Stipple reads neither footage nor splats that are packed into video, as by VideoGS",
     {},
     {".mp4"}},
    {"a Gracia clip, whose format is closed", {}, {".mint"}},
    {"a COLMAP model, which has cameras (--cameras) and no splats; give the splats that a trainer makes of "
     "it",
     {"# Camera list", "# Image list", "# 3D point list"},
     {"/cameras.bin", "/cameras.txt", "/images.bin", "/images.txt", "/points3d.bin", "/points3d.txt",
      "/sparse"},
     true},
    {"a trainer's checkpoint, which Stipple does not read; export it as a PLY",
     {},
     {".ckpt", ".pt", ".pth", ".psht"}},
    {"a USD scene, which Stipple does not read; export splats as PLY and meshes as glTF",
     {"PXR-USDC", "#usda"},
     {".usdz"}},
    {"a mesh in a format that Stipple does not read; export it as glTF",
     {"Kaydara FBX"},
     {".obj", ".fbx", ".stl"}},
    {"a CSV table, which Stipple does not read; splat-transform converts one of splats to PLY", {}, {".csv"}},
});

const Foreign* foreignNamed(std::string_view path) {
    std::string lower = lowerCased(fmt::format("/{}", path));
    std::ranges::replace(lower, kSeparators.back(), '/');
    for (const Foreign& foreign : kForeign)
        for (const std::string_view ending : foreign.endings)
            if (!ending.empty() && lower.ends_with(ending))
                return &foreign;
    return nullptr;
}

} // namespace

std::optional<std::string_view> describeForeignContent(std::string_view head) {
    constexpr std::size_t kTarSignatureOffset = 257;
    if (head.substr(std::min(head.size(), kTarSignatureOffset)).starts_with("ustar"))
        return describeForeignName(".tar");
    for (const Foreign& foreign : kForeign)
        for (const std::string_view start : foreign.starts)
            if (!start.empty() && head.starts_with(start))
                return foreign.description;
    return std::nullopt;
}

std::optional<std::string_view> describeForeignName(std::string_view path) {
    const Foreign* const foreign = foreignNamed(path);
    return foreign ? std::optional(foreign->description) : std::nullopt;
}

std::optional<std::string_view> describeForeignIndex(const Json& index) {
    const auto says = [&](const std::string& key, std::string_view start) {
        return index.has(key) && index[key].isText() && index[key].text().starts_with(start);
    };
    if (says("format", "sogst") || says("type", "sog4d") || index.has("trbf") || index.has("timeMapping"))
        return describeForeignName(".sogst");
    if (index.has("means") && (index.has("timeline") || index.has("temporal")))
        return describeForeignName(".tsog");
    return std::nullopt;
}

void explainingForeignNames(const std::string& source, const std::function<void()>& read) {
    try {
        read();
    } catch (const Error& error) {
        const bool isRefused = error.kind() == ErrorKind::unsupported || error.kind() == ErrorKind::corrupt;
        if (const auto description = describeForeignName(pathOf(source)); description && isRefused)
            fail(ErrorKind::unsupported, "{}: is {}", source, *description);
        std::error_code noFolder;
        for (fs::directory_iterator entry(source, noFolder), end; entry != end; entry.increment(noFolder))
            if (const Foreign* const foreign = foreignNamed(entry->path().string());
                foreign && foreign->marksFolder && error.kind() == ErrorKind::io)
                fail(ErrorKind::io, "{}. Its {} belongs to {}", error.what(),
                     entry->path().filename().string(), foreign->description);
        throw;
    }
}

} // namespace stipple::inline formats
