#include "io/file_resource.hpp"

#include "core/fail.hpp"
#include "io/descriptor.hpp"
#include "io/spool.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// A larger file that is read straight through would push all else out of the page cache, spills included.
constexpr std::uint64_t kMaxCachedBytes = std::uint64_t{1} << 30;

std::string identityOf(const struct stat& status) {
    return fmt::format("{} {} {}.{}", status.st_size, status.st_ino, status.st_mtim.tv_sec,
                       status.st_mtim.tv_nsec);
}

std::string targetOf(const std::string& path) {
    std::error_code ignored;
    return fs::is_symlink(path, ignored) ? fs::canonical(path, ignored).string() : "";
}

class FileResource final : public Resource {
public:
    FileResource(const std::string& path, const struct stat& status, Descriptor file)
        : Resource({.location = path,
                    .name = path,
                    .size = static_cast<std::uint64_t>(status.st_size),
                    .identity = identityOf(status),
                    .target = targetOf(path)}),
          file_(std::move(file)) {}

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const override {
        try {
            file_.read(offset, into, description().name);
        } catch (const Error&) {
            requireUnchanged();
            throw;
        }
        requireUnchanged();
        job.countRead(into.size());
    }

    void doneBefore(std::uint64_t offset) const override {
        if (description().size > kMaxCachedBytes)
            posix_fadvise(file_.number(), 0, static_cast<off_t>(offset), POSIX_FADV_DONTNEED);
    }

private:
    /// A file that was replaced under its name is still the one that is open.
    void requireUnchanged() const {
        struct stat status{};
        if (fstat(file_.number(), &status) != 0 || identityOf(status) != description().identity)
            fail(ErrorKind::io, "{}: has changed since it was opened", description().name);
    }

    Descriptor file_;
};

} // namespace

ResourcePtr openFileResource(const std::string& path, IndexNames indexNames) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (!file.isOpen() && errno == ENOENT && path.find("://") != std::string::npos)
        fail(ErrorKind::io,
             "{}: is neither a file nor an http:// or https:// URL; for an object in a store, give a "
             "presigned URL",
             path);
    if (!file.isOpen() || fstat(file.number(), &status) != 0)
        failWithErrno(path, "open");
    if (S_ISREG(status.st_mode))
        return std::make_shared<FileResource>(path, status, std::move(file));
    if (!S_ISDIR(status.st_mode) || indexNames.empty())
        fail(ErrorKind::io, "{}: is a {}, not a file", path,
             S_ISDIR(status.st_mode) ? "folder" : "pipe or device");

    std::error_code ignored;
    for (const std::string_view index : indexNames)
        if (const fs::path candidate = fs::path(path) / index; fs::exists(candidate, ignored))
            return openFileResource(candidate.string(), {});
    fail(ErrorKind::io, "{}: is a folder with no {}", path, fmt::join(indexNames, " or "));
}

ResourcePtr drainPipe(const std::string& path, const Job& job) {
    if (std::error_code ignored; !fs::is_fifo(path, ignored))
        return nullptr;
    const Descriptor pipe(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!pipe.isOpen())
        failWithErrno(path, "open");
    constexpr int kPollMilliseconds = 20;
    Spool spool;
    Bytes piece(1 << 20);
    for (pollfd watch{pipe.number(), POLLIN};; poll(&watch, 1, kPollMilliseconds)) {
        job.throwIfCancelled();
        const ssize_t count = read(pipe.number(), piece.data(), piece.size());
        if (count > 0) {
            spool.append(ByteView(piece).first(count));
            job.countRead(count);
        } else if (count < 0 && errno != EAGAIN && errno != EINTR) {
            failWithErrno(path, "read");
        } else if (count == 0 && (spool.size() > 0 || watch.revents & POLLHUP)) {
            // A named pipe also reads as empty while it waits for its first writer.
            return resourceOver(std::move(spool), {.location = path, .name = path, .isPiped = true});
        }
    }
}

std::string identityOfFile(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? identityOf(status) : "";
}

} // namespace stipple::inline io
