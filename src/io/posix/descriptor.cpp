#include "io/posix/native.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace stipple::inline io {
namespace {

/// macOS refuses to move 2 GiB in one call.
constexpr std::size_t kMostBytesAtOnce = 1 << 30;

template <typename Call>
std::optional<std::size_t> unlessInterrupted(const Call& call) {
    for (;;) {
        if (const ssize_t count = call(); count >= 0)
            return count;
        if (errno != EINTR)
            return std::nullopt;
    }
}

} // namespace

Descriptor::~Descriptor() {
    if (isOpen())
        close(numberOf(*this));
}

Descriptor Descriptor::openToRead(const std::filesystem::path& path) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

Descriptor Descriptor::create(const std::filesystem::path& path) {
    return Descriptor(open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kNewFileMode));
}

std::optional<FileFacts> Descriptor::facts() const {
    struct stat status{};
    return fstat(numberOf(*this), &status) == 0 ? std::optional(factsIn(status)) : std::nullopt;
}

std::optional<std::size_t> Descriptor::readSome(std::uint64_t offset, std::span<std::uint8_t> into) const {
    return unlessInterrupted([&] {
        return pread(numberOf(*this), into.data(), std::min(into.size(), kMostBytesAtOnce),
                     static_cast<off_t>(offset));
    });
}

std::optional<std::size_t> Descriptor::writeSome(std::uint64_t offset, ByteView bytes) const {
    return unlessInterrupted([&] {
        return pwrite(numberOf(*this), bytes.data(), std::min(bytes.size(), kMostBytesAtOnce),
                      static_cast<off_t>(offset));
    });
}

void Descriptor::resize(std::uint64_t size, const std::string& name) const {
    if (ftruncate(numberOf(*this), static_cast<off_t>(size)) != 0)
        failTo("write", name);
}

void Descriptor::sync(const std::string& name) const {
    if (fsync(numberOf(*this)) != 0)
        failTo("write", name);
}

#ifdef __linux__

void Descriptor::startSyncing(std::uint64_t offset, std::uint64_t count) const {
    sync_file_range(numberOf(*this), static_cast<off_t>(offset), static_cast<off_t>(count),
                    SYNC_FILE_RANGE_WRITE);
}

void Descriptor::uncache(std::uint64_t offset, std::uint64_t count) const {
    posix_fadvise(numberOf(*this), static_cast<off_t>(offset), static_cast<off_t>(count),
                  POSIX_FADV_DONTNEED);
}

void Descriptor::discard(std::uint64_t offset, std::uint64_t count) const {
    fallocate(numberOf(*this), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(count));
}

#else

void Descriptor::startSyncing(std::uint64_t /*offset*/, std::uint64_t /*count*/) const {}
void Descriptor::uncache(std::uint64_t /*offset*/, std::uint64_t /*count*/) const {}
void Descriptor::discard(std::uint64_t /*offset*/, std::uint64_t /*count*/) const {}

#endif

} // namespace stipple::inline io
