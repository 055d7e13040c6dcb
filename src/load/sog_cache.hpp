#pragma once

#include "formats/sog/reader.hpp"

#include <list>
#include <mutex>

namespace stipple::inline loading {

/// The cache keeps the SOGs that were decoded last. Many nodes share a file, which can only be decoded whole,
/// and a moving camera asks for them a few at a time. Any thread may use it.
class SogCache {
public:
    struct File {
        ByteSourcePtr source;
        SogMeta meta;
        std::shared_ptr<const SogImages> images;
    };

    /// A key is the file's owner, and the file's number within that owner.
    using Key = std::pair<const void*, std::size_t>;

    explicit SogCache(std::uint64_t capacity) : capacity_(capacity) {}

    /// Calls `decode` unless the file is kept. Threads that want the same one wait for each other.
    File get(const Key& key, const std::function<File()>& decode);

    void forget(const void* owner);

private:
    struct Entry {
        Key key;
        std::uint64_t bytes = 0;
        std::mutex decoding;
        std::optional<File> file;
    };

    const std::uint64_t capacity_;
    std::mutex mutex_;
    std::list<std::shared_ptr<Entry>> entries_; ///< The most recently used entry comes first.
};

} // namespace stipple::inline loading
