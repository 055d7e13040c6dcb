#pragma once

#include "io/bytes.hpp"

#include <memory>
#include <string>

namespace stipple::inline io {

class ByteSource;
using ByteSourcePtr = std::shared_ptr<const ByteSource>;

/// A ByteSource holds bytes that can be read by range, from any number of threads at once. Readers reach
/// their data, and the files that it names, through this alone.
class ByteSource {
public:
    ByteSource(std::string name, std::uint64_t size) : name_(std::move(name)), size_(size) {}
    virtual ~ByteSource() = default;

    /// Returns the name that messages use, which for a file is its path.
    const std::string& name() const { return name_; }

    std::uint64_t size() const { return size_; }

    /// Throws ErrorKind::corrupt, saying that the data is cut short, unless the range lies within it.
    void requireRange(std::uint64_t offset, std::uint64_t count) const;

    /// Fills `into`. The range is checked.
    void read(std::uint64_t offset, std::span<std::uint8_t> into) const;

    /// The range is checked before anything is allocated.
    Bytes read(std::uint64_t offset, std::uint64_t count) const;

    /// Returns the first `count` bytes, or all if there are fewer.
    Bytes head(std::uint64_t count) const;

    /// Throws ErrorKind::limit if there are more than `limit`.
    Bytes readAll(std::uint64_t limit) const;

    /// Gives a hint that the bytes before `offset` will not be read again soon.
    virtual void doneBefore(std::uint64_t /*offset*/) const {}

    /// Opens what this source refers to as `relativePath`.
    virtual ByteSourcePtr sibling(const std::string& relativePath) const = 0;

    /// Opens several siblings, and returns them in the same order. A server is asked for them together.
    virtual std::vector<ByteSourcePtr> siblings(std::span<const std::string> relativePaths) const;

    /// Returns a text that changes when the file that holds these bytes does. It is empty if there is no way
    /// to tell.
    virtual std::string identity() const { return {}; }

private:
    virtual void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const = 0;

    std::string name_;
    std::uint64_t size_;
};

/// Returns a source of bytes in memory. It has no siblings.
ByteSourcePtr memorySource(std::string name, Bytes bytes);

/// Returns a range of `whole`, with the same siblings.
ByteSourcePtr sliceOf(ByteSourcePtr whole, std::uint64_t offset, std::uint64_t count);

} // namespace stipple::inline io
