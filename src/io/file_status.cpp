#include "io/file_status.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <sstream>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// Its value is "SIZE TIME/OUTPUT/IS_CAPTURE SOURCE...". A file name has no slash in it.
constexpr const char* kAttribute = "user.stipple";

/// File systems give a file's attributes about one block.
constexpr std::size_t kMaxAttributeBytes = 2048;
constexpr std::size_t kMaxSources = 128;

/// Another program that writes into the file leaves its attributes as they are, but changes this.
std::string versionOf(const std::string& path) {
    struct stat status{};
    stat(path.c_str(), &status);
    return fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

} // namespace

std::optional<FileId> fileIdOf(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0)
        return std::nullopt;
    return FileId{status.st_dev, status.st_ino};
}

fs::path entryOf(const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path, ignored).parent_path(), ignored) / path.filename();
}

fs::path firstLinkIn(const fs::path& folder, const fs::path& name) {
    fs::path way;
    for (const fs::path& part : name)
        if (std::error_code ignored; fs::is_symlink(folder / (way /= part), ignored))
            return way;
    return {};
}

bool isWriteProtected(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 &&
           ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
            (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES));
}

std::optional<Provenance> readProvenance(const std::string& path) {
    std::string value(kMaxAttributeBytes, '\0');
    value.resize(std::max<ssize_t>(0, getxattr(path.c_str(), kAttribute, value.data(), value.size())));
    std::istringstream fields(value);
    fields.imbue(std::locale::classic());
    std::string version;
    Provenance provenance;
    std::getline(fields, version, '/');
    std::getline(fields, provenance.output, '/');
    if (!(fields >> provenance.isCapture) || version != versionOf(path))
        return std::nullopt;
    for (std::uint32_t source = 0; fields >> source;)
        provenance.sources.push_back(source);
    return provenance;
}

void writeProvenance(const std::string& path, const Provenance& provenance) {
    const auto sources =
        std::span(provenance.sources).first(std::min(provenance.sources.size(), kMaxSources));
    const std::string value = fmt::format("{}/{}/{:d} {}", versionOf(path), provenance.output,
                                          provenance.isCapture, fmt::join(sources, " "));
    setxattr(path.c_str(), kAttribute, value.data(), value.size(), 0);
}

bool canKeepProvenance(const std::string& path) {
    return getxattr(path.c_str(), kAttribute, nullptr, 0) >= 0 || errno != ENOTSUP;
}

} // namespace stipple::inline io
