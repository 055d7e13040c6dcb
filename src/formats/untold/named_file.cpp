#include "formats/untold/named_file.hpp"

#include "core/fail.hpp"
#include "formats/archive.hpp"
#include "formats/detect.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

namespace stipple::inline formats::untold {
namespace {

namespace fs = std::filesystem;

template <typename Call>
bool succeeds(const Call& call) {
    try {
        call();
        return true;
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::cancelled)
            throw;
        return false;
    }
}

/// Of several matches the least is taken, since folders list in no fixed order.
std::optional<fs::path> findInAnyCase(const fs::path& folder, const fs::path& name) {
    std::error_code error;
    if (fs::exists(folder / name, error))
        return folder / name;
    const std::string wanted = lowerCased(name.string());
    std::optional<fs::path> found;
    for (fs::directory_iterator entry(folder / ".", error), end; entry != end; entry.increment(error))
        if (const fs::path each = entry->path().filename(); lowerCased(each.string()) == wanted)
            found = std::min(found.value_or(folder / each), folder / each);
    return found;
}

std::optional<fs::path> followInAnyCase(const fs::path& folder, const fs::path& relative) {
    std::optional<fs::path> reached = folder;
    for (auto part = relative.begin(); reached && part != relative.end(); ++part)
        reached = findInAnyCase(*reached, *part);
    return reached;
}

} // namespace

std::string locateNamedFile(const Referrer& scene, std::string name, const Job& job) {
    std::ranges::replace(name, '\\', '/');
    std::vector<std::string> names;
    if (isRelativePath(name) || isUrl(name))
        names.push_back(name);
    const std::string path = isUrl(name) ? name.substr(0, name.find('?')) : name;
    if (const std::string last = path.substr(path.rfind('/') + 1); last != name && isRelativePath(last))
        names.push_back(last);
    if (names.empty())
        fail(ErrorKind::unsupported, "{}: names {:?}, which is not a relative path", scene.file().name, name);

    const Resource::Description& file = scene.file();
    if (!isUrl(file.location) && isRelativePath(name)) {
        const fs::path folder = fs::path(file.target.empty() ? file.location : file.target).parent_path();
        if (const auto found = followInAnyCase(folder, name); found && *found != folder / name)
            names.push_back(found->lexically_relative(folder).generic_string());
    }
    std::vector<std::string> places;
    for (const std::string& each : names) {
        try {
            places.push_back(scene.locate(each, job));
        } catch (const Error& refusal) {
            if (refusal.kind() == ErrorKind::cancelled || (places.empty() && &each == &names.back()))
                throw;
            job.warn(refusal.what());
        }
    }
    for (const std::string& place : places)
        if (places.size() == 1 || succeeds([&] { Opener::of(job)->open(place, job); }))
            return place;
    return places[0];
}

std::string locatePayload(const Referrer& scene, const std::string& name, const Job& job) {
    std::string location = locateNamedFile(scene, name, job);
    if (std::error_code absent; !isUrl(location) && !fs::is_regular_file(location, absent))
        for (const char* implied : {"/lod-meta.json", "/meta.json", ".untoldgs", ".ply"})
            scene.locate(absolutePathOf(location).string() + implied, job);
    else if (Format format{}; !hasAssetName(pathOf(location)) && succeeds([&] {
                 format = detectSource(location, job).format;
             }) && format == Format::scene)
        fail(ErrorKind::unsupported, "{}: names {:?}, which is a scene file", scene.file().name, name);
    return location;
}

} // namespace stipple::inline formats::untold
