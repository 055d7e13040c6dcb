#include "formats/tiles3d/names.hpp"

#include "formats/detect.hpp"
#include "io/paths.hpp"
#include "io/url.hpp"

namespace stipple::inline formats::tiles3d {

std::string nameOf(const std::string& uri, const std::string& file, const Json& place) {
    if (isUrl(uri))
        return uri;
    if (uri.starts_with("data:"))
        place.refuse("holds its data, and only files can be read", ErrorKind::unsupported);
    // A query goes to the server as it is written.
    const std::size_t length = lengthOfPath(uri);
    const std::string path =
        checkedRelativePath(percentDecoded(uri.substr(0, length)) + uri.substr(length), place);
    if (isUrl(file))
        return Url(file).beside(path).text();
    return file.substr(0, lengthOfFolder(file.substr(0, lengthOfPath(file)))) + path;
}

bool namesTileset(const std::string& name) {
    return hasEnding(isUrl(name) ? pathOf(name) : name.substr(0, lengthOfPath(name)), ".json");
}

} // namespace stipple::inline formats::tiles3d
