#include "io/folder_lock.hpp"
#include "io/posix/native.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLabelAttribute = "user.stipple";

#ifdef __APPLE__

constexpr const char* kCachesInHome = "Library/Caches";

timespec writtenTimeIn(const struct stat& status) {
    return status.st_mtimespec;
}

ssize_t getxattr(const char* path, const char* name, void* value, std::size_t size) {
    return ::getxattr(path, name, value, size, 0, 0);
}

int setxattr(const char* path, const char* name, const void* value, std::size_t size, int flags) {
    return ::setxattr(path, name, value, size, 0, flags);
}

#else

constexpr const char* kCachesInHome = ".cache";

timespec writtenTimeIn(const struct stat& status) {
    return status.st_mtim;
}

#endif

} // namespace

std::error_code lastError() {
    return {errno, std::generic_category()};
}

FileFacts factsIn(const struct stat& status) {
    using enum FileFacts::Kind;
    return {.kind = S_ISREG(status.st_mode)   ? file
                    : S_ISDIR(status.st_mode) ? folder
                                              : other,
            .id = {static_cast<std::uint64_t>(status.st_dev), status.st_ino},
            .size = static_cast<std::uint64_t>(status.st_size),
            .writtenSeconds = writtenTimeIn(status).tv_sec,
            .writtenNanoseconds = writtenTimeIn(status).tv_nsec,
            .usedSeconds = status.st_atime};
}

std::optional<FileFacts> factsOf(const fs::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? std::optional(factsIn(status)) : std::nullopt;
}

bool isLink(const fs::path& path) {
    std::error_code ignored;
    return fs::is_symlink(path, ignored);
}

bool isWriteProtected(const fs::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 &&
           ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
            (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES));
}

std::error_code renameFile(const fs::path& from, const fs::path& to) {
    return rename(from.c_str(), to.c_str()) == 0 ? std::error_code() : lastError();
}

bool removeFile(const fs::path& path, const fs::path& /*refuge*/) {
    return unlink(path.c_str()) == 0;
}

bool removeEmptyFolder(const fs::path& folder) {
    return rmdir(folder.c_str()) == 0;
}

void copyPermissions(const fs::path& from, const fs::path& to) {
    if (struct stat status{}; stat(from.c_str(), &status) == 0)
        chmod(to.c_str(), status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
}

void syncFolder(const fs::path& folder) {
    fsync(numberOf(Descriptor::openToRead(folder / ".")));
}

void markAsUsed(const fs::path& file) {
    const std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
    utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

std::string readLabel(const fs::path& file) {
    std::string text(kMaxLabelBytes, '\0');
    text.resize(std::max<ssize_t>(0, getxattr(file.c_str(), kLabelAttribute, text.data(), text.size())));
    return text;
}

void writeLabel(const fs::path& file, std::string_view text) {
    setxattr(file.c_str(), kLabelAttribute, text.data(), text.size(), 0);
}

bool canKeepLabel(const fs::path& file) {
    return getxattr(file.c_str(), kLabelAttribute, nullptr, 0) >= 0 || errno != ENOTSUP;
}

fs::path usersCacheFolder() {
    const char* const home = std::getenv("HOME");
    return home && *home == '/' ? fs::path(home) / kCachesInHome : fs::path();
}

bool FolderLock::tryToTake(const fs::path& folder) {
    folder_ = folder;
    held_ = Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!held_.isOpen() && errno != ENOENT)
        failTo("open", folder.string());
    // A file system without locks still gets all the rest.
    if (flock(numberOf(held_), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    // The last holder removes the folder before it lets go.
    const std::optional<FileFacts> held = held_.facts(), named = factsOf(folder);
    return held && named && held->id == named->id;
}

void FolderLock::removeFolder() {
    removeEmptyFolder(folder_);
    held_ = Descriptor();
}

} // namespace stipple::inline io
