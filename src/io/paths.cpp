#include "io/paths.hpp"

#include "io/file_system.hpp"

#include <fmt/format.h>

#include <random>

namespace stipple::inline io {

namespace fs = std::filesystem;

fs::path hiddenPathIn(const fs::path& folder) {
    std::random_device random;
    return folder / fmt::format(".stipple-{:08x}{:08x}", random(), random());
}

fs::path entryOf(const fs::path& path) {
    return resolvedPathOf(absolutePathOf(path).parent_path()) / path.filename();
}

fs::path firstLinkIn(const fs::path& folder, const fs::path& name) {
    fs::path way;
    for (const fs::path& part : name)
        if (isLink(folder / (way /= part)))
            return way;
    return {};
}

} // namespace stipple::inline io
