#pragma once

#include "io/scratch_file.hpp"

#include <atomic>

namespace stipple::inline io {

/// This is a ScratchFile that knows its size. Any number of threads may read and write distinct ranges.
class TempFile {
public:
    /// The file is made on the disk that holds, or would hold, the file `beside`. Messages use that name.
    explicit TempFile(std::string beside);

    const std::string& name() const { return name_; }

    /// Returns the end of the furthest write.
    std::uint64_t size() const { return size_; }

    /// Gaps read as zeros.
    void write(std::uint64_t offset, ByteView bytes);

    /// Returns the offset at which the bytes were put.
    std::uint64_t append(ByteView bytes);

    void read(std::uint64_t offset, std::span<std::uint8_t> into) const;

    /// Writes a range of another file at the offset `to`.
    void copy(const TempFile& from, std::uint64_t offset, std::uint64_t count, std::uint64_t to);

    /// Appends a range of another file.
    void appendFrom(const TempFile& other, std::uint64_t offset, std::uint64_t count);

    /// Replaces the first `oldSize` bytes with more or fewer, and moves the rest to follow them.
    void replaceHead(std::uint64_t oldSize, ByteView head);

    /// Gives back the disk space of a range that will not be read again, where the file system can.
    void discard(std::uint64_t offset, std::uint64_t count) { file_.descriptor().discard(offset, count); }

    /// Returns a path by which a child process can write the file. size() does not see such writes.
    std::string pathForChild() { return file_.pathForChild(); }

private:
    friend class OutputSet;

    void sync() { file_.descriptor().sync(name_); }

    /// Gives the file a name, under which it outlives this object.
    void keepAs(const std::string& path);

    std::string name_;
    ScratchFile file_;
    std::atomic<std::uint64_t> size_ = 0;
    bool writesThrough_ = false;
};

} // namespace stipple::inline io
