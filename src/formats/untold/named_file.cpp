#include "formats/untold/named_file.hpp"

#include "core/fail.hpp"
#include "io/opener.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

namespace stipple::inline formats::untold {
namespace {

namespace fs = std::filesystem;

bool canOpen(const std::string& location, const Job& job) {
    try {
        Opener::of(job)->open(location, job);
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

std::string locateNamedFile(const std::string& scene, std::string name, const Job& job) {
    std::ranges::replace(name, '\\', '/');
    const auto isRelative = [](const std::string& path) {
        return !path.empty() && path[0] != '/' && path.find(':') >= path.find('/');
    };
    const auto locate = [&](const std::string& path) {
        return Opener::of(job)->locate(scene, path, Opener::Trust::index);
    };
    std::vector<std::string> places;
    try {
        if (isRelative(name) || isUrl(name))
            places.push_back(locate(name));
    } catch (const Error& refusal) {
        job.warn(refusal.what());
    }
    const std::string path = isUrl(name) ? name.substr(0, name.find('?')) : name;
    if (const std::string last = path.substr(path.rfind('/') + 1); last != name && isRelative(last))
        places.push_back(locate(last));
    if (places.empty())
        fail(ErrorKind::unsupported, "{}: names {:?}, which is not a relative path",
             isUrl(scene) ? Url(scene).name() : scene, name);

    const bool mayDifferInCase = !isUrl(scene) && isRelative(name);
    if (places.size() == 1 && !mayDifferInCase)
        return places[0];
    for (const std::string& place : places)
        if (canOpen(place, job))
            return place;
    if (mayDifferInCase)
        if (const auto found = followInAnyCase(fs::path(scene).parent_path(), name))
            return found->string();
    return places[0];
}

} // namespace stipple::inline formats::untold
