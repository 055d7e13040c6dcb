#include "core/fail.hpp"
#include "core/math.hpp"
#include "formats/archive.hpp"
#include "formats/credits.hpp"
#include "formats/image/picture_files.hpp"
#include "formats/open.hpp"
#include "io/file_system.hpp"
#include "io/opener.hpp"
#include "io/output_set.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"
#include "publish/web_viewer.hpp"

#include <stipple/publish.hpp>
#include <stipple/text.hpp>
#include <stipple/view.hpp>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <map>

namespace stipple {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMark = R"(<meta name="generator" content="Stipple">)";
constexpr std::array kPageFiles{"index.html", "poster.jpg", "viewer/index.js", "viewer/index.css",
                                "viewer/LICENSE.txt"};

/// An earlier site of ours is replaced, and nothing else is.
void checkFolder(const std::string& name, bool overwrite) {
    const fs::path folder = name;
    std::error_code ignored;
    if (name.empty() || isUrl(name) || (fs::exists(folder, ignored) && !fs::is_directory(folder, ignored)))
        fail(ErrorKind::invalidArgument, "{}: a site needs a folder on this machine", withoutSecrets(name));
    const fs::path page = folder / kPageFiles[0];
    const bool isOurs = fs::is_regular_file(page, ignored) &&
                        asText(openFile(page.string())->head(1024)).find(kMark) != std::string::npos;
    for (const char* file : kPageFiles) {
        const std::string path = (folder / file).string();
        const char* const obstacle = !firstLinkIn(folder, file).empty() ? "is or lies in a link"
                                     : !fs::exists(path, ignored)       ? nullptr
                                     : !isOurs                ? "is no part of a site that Stipple published"
                                     : isWriteProtected(path) ? "is write-protected"
                                                              : nullptr;
        if (obstacle && !overwrite)
            fail(ErrorKind::io, "{}: {}; name another folder, or use --overwrite to replace it", path,
                 obstacle);
    }
}

/// The page is read once from start to end, so a value that contains braces is never taken for a placeholder.
std::string filledIn(std::string_view page, const std::map<std::string_view, std::string>& values) {
    std::string text;
    for (std::size_t open = 0; (open = page.find("{{")) != std::string::npos;) {
        const std::size_t close = page.find("}}", open);
        text.append(page.substr(0, open)).append(values.at(page.substr(open + 2, close - open - 2)));
        page.remove_prefix(close + 2);
    }
    return text.append(page);
}

/// A URL's secrets are no part of its name.
std::string titleOf(const std::string& source) {
    fs::path path = pathOf(source);
    if (!path.has_filename() || std::ranges::count(kIndexNames, path.filename().string()) > 0)
        path = path.parent_path();
    std::string name = path.filename().string();
    const auto drop = [&](std::string_view ending) {
        name.resize(name.size() - (hasEnding(name, ending) ? ending.size() : 0));
    };
    for (const char* wrapper : {".gz", ".zip", ".json", ".scene"})
        drop(wrapper);
    drop(assetEndingOf(name));
    drop(".compressed");
    return name.empty() || name[0] == '.' ? "Scene" : name;
}

std::string settingsOf(const FirstView& view, const Vec3& origin, const std::array<float, 3>& background) {
    // The viewer ignores the origin, and turns the scene half round about z.
    const auto inViewer = [&](const Vec3& point) {
        return toArray((toGlm(point) - toGlm(origin)) * glm::dvec3(-1, -1, 1));
    };
    using Object = nlohmann::ordered_json;
    const Object camera{{"position", inViewer(view.camera.position)},
                        {"target", inViewer(view.target)},
                        {"fov", OrbitOptions{}.verticalDegrees}};
    const Object effects = Object::parse(R"({
        "sharpness": {"enabled": false, "amount": 0}, "bloom": {"enabled": false, "intensity": 0.1, "blurLevel": 2},
        "grading": {"enabled": false, "brightness": 1, "contrast": 1, "saturation": 1, "tint": [1, 1, 1]},
        "vignette": {"enabled": false, "intensity": 0.5, "inner": 0.3, "outer": 0.75, "curvature": 1},
        "fringing": {"enabled": false, "intensity": 0.5}})");
    return Object{{"version", 2},
                  {"tonemapping", "none"},
                  {"highPrecisionRendering", false},
                  {"background", {{"color", background}}},
                  {"postEffectSettings", effects},
                  {"animTracks", Object::array()},
                  {"cameras", Object::array({{{"initial", camera}}})},
                  {"annotations", Object::array()},
                  {"startMode", "default"}}
        .dump();
}

std::string pageOf(std::string_view blank, const std::string& title, const PublishOptions& options,
                   const Capture& capture, const FirstView& view) {
    std::string credits;
    for (const std::vector<std::string>& lines : {options.credits, creditsOf(capture)})
        for (const std::string& line : lines)
            credits += "<p>" + asHtml(line) + "</p>";
    const glm::vec3 color = glm::round(255.0F * toGlm(options.background));
    return filledIn(blank, {{"title", asHtml(title)},
                            {"credits", credits},
                            {"background", fmt::format("rgb({})", fmt::join(toArray(color), ", "))},
                            {"settings", settingsOf(view, capture.origin, options.background)}});
}

} // namespace

ConvertReport publish(const std::vector<std::string>& sources, const std::string& folder,
                      const PublishOptions& options, const JobControl& control) {
    const std::optional<WebViewer> viewer = webViewer();
    if (!viewer)
        fail(ErrorKind::unsupported,
             "this build cannot publish, since it was made without the page's viewer. That comes from npm: "
             "install "
             "it (Debian and Ubuntu: apt install npm), and configure and build again");
    checkFolder(folder, options.convert.overwrite);
    // Opening the device and the view can fail, so they come before the long work.
    Scene scene{Device(options.device)};
    const auto [red, green, blue] = options.background;
    View view(scene, {.background = {red, green, blue, 1}, .allowLoss = true});

    ConvertOptions converting = options.convert;
    converting.upright = true;
    const std::string index = (fs::path(folder) / "scene/lod-meta.json").string();
    ConvertReport report = convert(sources, index, converting, control);

    JobControl quiet = control;
    quiet.onProgress = nullptr;
    scene.addSource(index, {}, quiet);
    const FirstView first = scene.firstView({}, quiet);
    view.settle(first.camera, quiet);
    report.path = (fs::path(folder) / kPageFiles[0]).string();
    Job::run(quiet, [&](const Job& job) {
        const std::string page =
            pageOf(viewer->page, options.title.empty() ? titleOf(sources[0]) : options.title, options,
                   openMerged({index}, {}, job)->header().capture, first);
        const Bytes poster = encodeJpeg(view.image());
        const std::string licence = fmt::format("{}\n{}", viewer->licence, viewer->notices);
        // The map that the script names is not published, so developer tools should not ask for it.
        const std::string_view script =
            viewer->script.substr(0, viewer->script.rfind("//# sourceMappingURL"));
        const std::array<ByteView, kPageFiles.size()> contents{asBytes(page), poster, asBytes(script),
                                                               asBytes(viewer->style), asBytes(licence)};
        OutputSet outputs(report.path, nullptr, job);
        for (std::size_t i = 0; i < contents.size(); ++i)
            outputs.add((fs::path(folder) / kPageFiles[i]).string(), contents[i]);
        outputs.commit();
    });
    return report;
}

} // namespace stipple
