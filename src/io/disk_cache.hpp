#pragma once

#include "io/bytes.hpp"

#include <filesystem>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

namespace stipple::inline io {

/// Keeps blocks of remote files in a folder. When that is full, the least recently used go. Any number of
/// threads and processes may share it. A block that is damaged or cannot be written is only a miss.
class DiskCache {
public:
    static constexpr std::uint64_t kBlockBytes = 64 << 10;

    /// Throws if the folder cannot be made. Files in it that are not blocks are left alone.
    DiskCache(const std::filesystem::path& folder, std::uint64_t limit);

    /// `file` must differ for different content.
    std::optional<Bytes> find(const std::string& file, std::uint64_t block);
    void keep(const std::string& file, std::uint64_t block, ByteView bytes);

private:
    struct Entry {
        std::string name;
        std::uint64_t bytes;
    };

    void noteUse(const std::string& name, std::uint64_t bytes);

    std::filesystem::path folder_;
    std::uint64_t limit_;

    std::mutex mutex_;
    std::list<Entry> byAge_;
    std::unordered_map<std::string, std::list<Entry>::iterator> byName_;
    std::uint64_t bytes_ = 0;
};

} // namespace stipple::inline io
