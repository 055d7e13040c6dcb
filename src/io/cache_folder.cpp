#include "io/cache_folder.hpp"

#include "core/fail.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

namespace stipple::inline io {

namespace fs = std::filesystem;

fs::path makeCacheFolder(const fs::path& named) {
    fs::path folder = named;
    if (const char* caches = std::getenv("XDG_CACHE_HOME"); folder.empty() && caches && *caches == '/')
        folder = fs::path(caches) / "stipple";
    if (const char* home = std::getenv("HOME"); folder.empty() && home && *home == '/')
        folder = fs::path(home) / ".cache" / "stipple";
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

/// Only the time of access is set, since another process that reads the file would take any other for a
/// change.
void noteUseInCache(const fs::path& file) {
    const std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
    utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

void trimCache(const fs::path& folder, std::string_view ending, std::uint64_t limit) {
    std::vector<std::tuple<time_t, std::uint64_t, fs::path>> files;
    std::error_code gone;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone))
        if (struct stat status{};
            entry.path().extension() == ending && lstat(entry.path().c_str(), &status) == 0)
            files.emplace_back(status.st_atime, status.st_size, entry.path());
    std::ranges::sort(files, std::greater());
    for (std::uint64_t total = 0; const auto& [time, bytes, path] : files)
        if ((total += bytes) > limit)
            fs::remove(path, gone);
}

} // namespace stipple::inline io
