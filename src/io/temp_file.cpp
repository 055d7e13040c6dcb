#include "io/temp_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <filesystem>
#include <random>
#include <utility>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kCopyBytes = 1 << 20;
constexpr mode_t kNewFileMode = 0666;

fs::path nearestFolder(const std::string& path) {
    std::error_code ignored;
    fs::path folder = fs::absolute(path, ignored).parent_path();
    while (!fs::exists(folder, ignored) && folder.has_relative_path())
        folder = folder.parent_path();
    return folder;
}

std::string linkablePath(const Descriptor& file) {
    return fmt::format("/proc/self/fd/{}", file.number());
}

std::string hiddenPathBeside(const std::string& path) {
    std::random_device random;
    return (nearestFolder(path) / fmt::format(".stipple-{:08x}{:08x}", random(), random())).string();
}

} // namespace

TempFile::TempFile(std::string beside)
    : name_(std::move(beside)),
      file_(open(nearestFolder(name_).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode)) {
    if (file_.isOpen() && access(linkablePath(file_).c_str(), F_OK) == 0)
        return;
    hiddenPath_ = hiddenPathBeside(name_);
    file_ = Descriptor(open(hiddenPath_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kNewFileMode));
    if (!file_.isOpen())
        failWithErrno(name_, "create");
}

TempFile::~TempFile() {
    if (!hiddenPath_.empty())
        unlink(hiddenPath_.c_str());
}

void TempFile::write(std::uint64_t offset, ByteView bytes) {
    file_.write(offset, bytes, name_);
    const std::uint64_t end = offset + bytes.size();
    for (std::uint64_t seen = size_; seen < end && !size_.compare_exchange_weak(seen, end);) {
    }
    // Sets the disk to work now, so that the final sync has little left to wait for.
    if (writesThrough_ && bytes.size() >= kCopyBytes)
        sync_file_range(file_.number(), static_cast<off_t>(offset), std::ssize(bytes), SYNC_FILE_RANGE_WRITE);
}

std::uint64_t TempFile::append(ByteView bytes) {
    const std::uint64_t offset = size_.fetch_add(bytes.size());
    write(offset, bytes);
    return offset;
}

void TempFile::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
    file_.read(offset, into, name_);
}

void TempFile::copy(const TempFile& from, std::uint64_t offset, std::uint64_t count, std::uint64_t to) {
    Bytes buffer;
    for (std::uint64_t done = 0; done < count; done += buffer.size()) {
        buffer.resize(std::min(kCopyBytes, count - done));
        from.read(offset + done, buffer);
        write(to + done, buffer);
    }
}

void TempFile::appendFrom(const TempFile& other, std::uint64_t offset, std::uint64_t count) {
    copy(other, offset, count, size_.fetch_add(count));
}

void TempFile::replaceHead(std::uint64_t oldSize, ByteView head) {
    assert(oldSize <= size_);
    // The rest moves up from its end, so that nothing is overwritten before it is read.
    for (std::uint64_t end = size_; head.size() > oldSize && end > oldSize;) {
        const std::uint64_t count = std::min(kCopyBytes, end - oldSize);
        end -= count;
        copy(*this, end, count, end - oldSize + head.size());
    }
    write(0, head);
    if (head.size() >= oldSize)
        return;
    copy(*this, oldSize, size_ - oldSize, head.size());
    size_ -= oldSize - head.size();
    if (ftruncate(file_.number(), static_cast<off_t>(size_)) != 0)
        failWithErrno(name_, "write");
}

void TempFile::discard(std::uint64_t offset, std::uint64_t count) {
    fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(count));
}

std::string TempFile::pathForChild() const {
    return hiddenPath_.empty() ? fmt::format("/proc/{}/fd/{}", getpid(), file_.number()) : hiddenPath_;
}

void TempFile::sync() {
    if (fsync(file_.number()) != 0)
        failWithErrno(name_, "write");
}

void TempFile::keepAs(const std::string& path) {
    if (hiddenPath_.empty()
            ? linkat(AT_FDCWD, linkablePath(file_).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0
            : rename(hiddenPath_.c_str(), path.c_str()) != 0)
        failWithErrno(name_, "create");
    hiddenPath_.clear();
}

} // namespace stipple::inline io
