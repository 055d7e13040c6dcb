#include "io/byte_source.hpp"

#include "core/fail.hpp"

#include <algorithm>

namespace stipple::inline io {
namespace {

class MemorySource final : public ByteSource {
public:
    MemorySource(std::string name, Bytes bytes)
        : ByteSource(std::move(name), bytes.size()), bytes_(std::move(bytes)) {}

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        fail(ErrorKind::io, "{}: refers to {}, but is not in a folder", name(), relativePath);
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        std::memcpy(into.data(), bytes_.data() + offset, into.size());
    }

    Bytes bytes_;
};

class Slice final : public ByteSource {
public:
    Slice(ByteSourcePtr whole, std::uint64_t offset, std::uint64_t count)
        : ByteSource(whole->name(), count), whole_(std::move(whole)), offset_(offset) {}

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        return whole_->sibling(relativePath);
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        whole_->read(offset_ + offset, into);
    }

    ByteSourcePtr whole_;
    std::uint64_t offset_;
};

} // namespace

void ByteSource::requireRange(std::uint64_t offset, std::uint64_t count) const {
    if (offset > size_ || count > size_ - offset)
        fail(ErrorKind::corrupt, "{}: cut short: {} bytes are needed at offset {}, but it ends at {}", name_,
             count, offset, size_);
}

void ByteSource::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
    requireRange(offset, into.size());
    if (!into.empty())
        readChecked(offset, into);
}

Bytes ByteSource::read(std::uint64_t offset, std::uint64_t count) const {
    requireRange(offset, count);
    Bytes bytes(count);
    read(offset, bytes);
    return bytes;
}

Bytes ByteSource::head(std::uint64_t count) const {
    return read(0, std::min(count, size_));
}

Bytes ByteSource::readAll(std::uint64_t limit) const {
    if (size_ > limit)
        fail(ErrorKind::limit, "{}: has {} bytes, and the limit for such a file is {}", name_, size_, limit);
    return read(0, size_);
}

std::vector<ByteSourcePtr> ByteSource::siblings(std::span<const std::string> relativePaths) const {
    std::vector<ByteSourcePtr> opened;
    for (const std::string& path : relativePaths)
        opened.push_back(sibling(path));
    return opened;
}

ByteSourcePtr memorySource(std::string name, Bytes bytes) {
    return std::make_shared<MemorySource>(std::move(name), std::move(bytes));
}

ByteSourcePtr sliceOf(ByteSourcePtr whole, std::uint64_t offset, std::uint64_t count) {
    whole->requireRange(offset, count);
    return std::make_shared<Slice>(std::move(whole), offset, count);
}

} // namespace stipple::inline io
