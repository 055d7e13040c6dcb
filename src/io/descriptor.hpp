#pragma once

#include "io/bytes.hpp"
#include "io/file_system.hpp"

#include <string>

namespace stipple::inline io {

/// Owns an open file of the operating system, which others may still rename, replace and remove. Any number
/// of threads may read and write it at once. `name` is for messages.
class Descriptor {
public:
    /// This is a descriptor of POSIX or a handle of Windows. Neither is ever -1.
    using Native = std::intptr_t;

    explicit Descriptor(Native native = -1) : native_(native) {}
    Descriptor(Descriptor&& other) noexcept;
    Descriptor& operator=(Descriptor&& other) noexcept;
    ~Descriptor();

    /// Opens a folder too, and waits for no pipe. If the result is not open, lastError() says why.
    static Descriptor openToRead(const std::filesystem::path& path);

    /// Makes a file that is not there yet, to be read and written. It fails likewise.
    static Descriptor create(const std::filesystem::path& path);

    Native native() const { return native_; }
    bool isOpen() const { return native_ != -1; }

    std::optional<FileFacts> facts() const;

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const std::string& name) const;
    void write(std::uint64_t offset, ByteView bytes, const std::string& name) const;
    void resize(std::uint64_t size, const std::string& name) const;

    /// Returns once all that was written is on the disk.
    void sync(const std::string& name) const;

    /// These three are advice, which a system may ignore: a range should go to the disk now, need not stay in
    /// the page cache, and will never be read again.
    void startSyncing(std::uint64_t offset, std::uint64_t count) const;
    void uncache(std::uint64_t offset, std::uint64_t count) const;
    void discard(std::uint64_t offset, std::uint64_t count) const;

private:
    /// These two return how many bytes they moved, or nothing if they failed.
    std::optional<std::size_t> readSome(std::uint64_t offset, std::span<std::uint8_t> into) const;
    std::optional<std::size_t> writeSome(std::uint64_t offset, ByteView bytes) const;

    Native native_;
};

} // namespace stipple::inline io
