#include "io/temp_file.hpp"

#include "io/paths.hpp"

#include <algorithm>
#include <cassert>
#include <filesystem>
#include <utility>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kCopyBytes = 1 << 20;

fs::path nearestFolder(const std::string& path) {
    std::error_code ignored;
    fs::path folder = absolutePathOf(path).parent_path();
    while (!fs::exists(folder, ignored) && folder.has_relative_path())
        folder = folder.parent_path();
    return folder;
}

} // namespace

TempFile::TempFile(std::string beside) : name_(std::move(beside)), file_(nearestFolder(name_), name_) {}

void TempFile::write(std::uint64_t offset, ByteView bytes) {
    file_.descriptor().write(offset, bytes, name_);
    const std::uint64_t end = offset + bytes.size();
    for (std::uint64_t seen = size_; seen < end && !size_.compare_exchange_weak(seen, end);) {
    }
    // Sets the disk to work now, so that the final sync has little left to wait for.
    if (writesThrough_ && bytes.size() >= kCopyBytes)
        file_.descriptor().startSyncing(offset, bytes.size());
}

std::uint64_t TempFile::append(ByteView bytes) {
    const std::uint64_t offset = size_.fetch_add(bytes.size());
    write(offset, bytes);
    return offset;
}

void TempFile::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
    file_.descriptor().read(offset, into, name_);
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
    file_.descriptor().resize(size_, name_);
}

void TempFile::keepAs(const std::string& path) {
    if (const std::error_code error = file_.keepAs(path))
        failTo("create", name_, error);
}

} // namespace stipple::inline io
