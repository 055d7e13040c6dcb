#include "io/file_source.hpp"

#include "core/fail.hpp"
#include "io/descriptor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

namespace stipple {
namespace {

namespace fs = std::filesystem;

/// A larger file that is read straight through would push all else out of the page cache, spills included.
constexpr std::uint64_t kMaxCachedBytes = std::uint64_t{1} << 30;

class FileSource final : public ByteSource {
public:
    FileSource(std::string path, std::uint64_t size, Descriptor file)
        : ByteSource(std::move(path), size), file_(std::move(file)) {}

    void doneBefore(std::uint64_t offset) const override {
        if (size() > kMaxCachedBytes)
            posix_fadvise(file_.number(), 0, static_cast<off_t>(offset), POSIX_FADV_DONTNEED);
    }

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        return openFile(resolveAgainst(name(), relativePath));
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        file_.read(offset, into, name());
    }

    Descriptor file_;
};

} // namespace

ByteSourcePtr openFile(const std::string& path, std::initializer_list<std::string_view> indexNames) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!file.isOpen() || fstat(file.number(), &status) != 0)
        failWithErrno(path, "open");
    if (S_ISREG(status.st_mode))
        return std::make_shared<FileSource>(path, status.st_size, std::move(file));
    if (!S_ISDIR(status.st_mode) || indexNames.size() == 0)
        fail(ErrorKind::io, "{}: is a {}, not a file", path,
             S_ISDIR(status.st_mode) ? "folder" : "pipe or device");

    std::error_code ignored;
    for (const std::string_view index : indexNames)
        if (const fs::path candidate = fs::path(path) / index; fs::exists(candidate, ignored))
            return openFile(candidate.string());
    fail(ErrorKind::io, "{}: is a folder with no {}", path, fmt::join(indexNames, " or "));
}

std::string resolveAgainst(const std::string& referrer, const std::string& relativePath) {
    return (fs::path(referrer).parent_path() / relativePath).string();
}

} // namespace stipple
