#include "io/disk_cache.hpp"

#include "core/fail.hpp"
#include "io/crc32.hpp"

#include <algorithm>
#include <fstream>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEnding = ".stipple-block";

std::string nameOf(const std::string& file, std::uint64_t block) {
    return fmt::format("{:016x}-{}{}", std::hash<std::string>{}(file), block, kEnding);
}

/// This checksum follows the block's bytes. It covers the file's key too, since two keys may share a name.
std::uint32_t checksumOf(const std::string& file, ByteView bytes) {
    return crc32Of(bytes, crc32Of(asBytes(file)));
}

} // namespace

DiskCache::DiskCache(const fs::path& folder, std::uint64_t limit) : folder_(folder), limit_(limit) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error)
        fail(ErrorKind::io, "{}: cannot hold a cache: {}", folder.string(), error.message());

    std::vector<std::tuple<fs::file_time_type, std::string, std::uint64_t>> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error))
        if (const std::uint64_t bytes = entry.file_size(error); !error && entry.path().extension() == kEnding)
            found.emplace_back(entry.last_write_time(error), entry.path().filename().string(), bytes);
    std::ranges::sort(found);
    for (const auto& [time, name, bytes] : found)
        noteUse(name, bytes);
}

void DiskCache::noteUse(const std::string& name, std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto [known, isNew] = byName_.try_emplace(name);
    if (!isNew) {
        bytes_ -= known->second->bytes;
        byAge_.erase(known->second);
    }
    known->second = byAge_.insert(byAge_.end(), {name, bytes});
    for (bytes_ += bytes; bytes_ > limit_; byAge_.pop_front()) {
        std::error_code alreadyGone;
        fs::remove(folder_ / byAge_.front().name, alreadyGone);
        bytes_ -= byAge_.front().bytes;
        byName_.erase(byAge_.front().name);
    }
}

std::optional<Bytes> DiskCache::find(const std::string& file, std::uint64_t block) {
    const std::string name = nameOf(file, block);
    std::ifstream stored(folder_ / name, std::ios::binary);
    Bytes bytes(kBlockBytes + sizeof(std::uint32_t));
    stored.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    const auto size = static_cast<std::size_t>(stored.gcount());
    if (size < sizeof(std::uint32_t))
        return {};
    const auto checksum = load<std::uint32_t>(&bytes[size - sizeof(std::uint32_t)]);
    bytes.resize(size - sizeof checksum);
    if (checksum != checksumOf(file, bytes))
        return {};

    std::error_code readOnly;
    fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), readOnly);
    noteUse(name, size);
    return bytes;
}

void DiskCache::keep(const std::string& file, std::uint64_t block, ByteView bytes) {
    Bytes stored(bytes.begin(), bytes.end());
    appendValue(stored, checksumOf(file, bytes));
    // The block is written in place, since one that is half written fails its checksum.
    const std::string name = nameOf(file, block);
    std::ofstream(folder_ / name, std::ios::binary) << asText(stored);
    noteUse(name, stored.size());
}

} // namespace stipple::inline io
