#include "io/cache_folder.hpp"

#include "core/fail.hpp"
#include "io/file_system.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace stipple::inline io {

namespace fs = std::filesystem;

fs::path makeCacheFolder(const fs::path& named) {
    fs::path folder = named;
    if (const char* caches = std::getenv("XDG_CACHE_HOME");
        folder.empty() && caches && fs::path(caches).is_absolute())
        folder = fs::path(caches) / "stipple";
    if (const fs::path caches = usersCacheFolder(); folder.empty() && !caches.empty())
        folder = caches / "stipple";
    if (folder.empty())
        fail(ErrorKind::io, "there is no home folder to hold a cache; name a folder (--cache)");
    std::error_code error;
    // It will hold copies of captures that others may have no right to read.
    if (fs::create_directories(folder, error) && named.empty())
        fs::permissions(folder, fs::perms::owner_all, error);
    if (error)
        fail(ErrorKind::io, "{}: cannot hold a cache: {}", folder.string(), error.message());
    return folder;
}

void trimCache(const fs::path& folder, std::string_view ending, std::uint64_t limit) {
    std::vector<std::tuple<std::int64_t, std::uint64_t, fs::path>> files;
    std::error_code gone;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone))
        if (const auto facts = entry.path().extension() == ending ? factsOf(entry.path()) : std::nullopt)
            files.emplace_back(facts->usedSeconds, facts->size, entry.path());
    std::ranges::sort(files, std::greater());
    for (std::uint64_t total = 0; const auto& [time, bytes, path] : files)
        if ((total += bytes) > limit)
            fs::remove(path, gone);
}

} // namespace stipple::inline io
