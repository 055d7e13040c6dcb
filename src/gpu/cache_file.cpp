#include "gpu/cache_file.hpp"

#include "io/crc32.hpp"

#include <fmt/format.h>

#include <fstream>
#include <random>

namespace stipple::gpu {
namespace {

/// The shaders of every release pile up in one cache, which starts afresh at this size.
constexpr std::uintmax_t kLargestFile = 32 << 20;

} // namespace

Bytes readCacheFile(const std::filesystem::path& file) {
    std::error_code missing;
    const std::uintmax_t size = std::filesystem::file_size(file, missing);
    std::uint32_t checksum = 0;
    if (missing || size < sizeof checksum || size > kLargestFile)
        return {};
    Bytes data(size - sizeof checksum);
    std::ifstream stream(file, std::ios::binary);
    stream.read(reinterpret_cast<char*>(&checksum), sizeof checksum);
    stream.read(reinterpret_cast<char*>(data.data()), std::ssize(data));
    return stream && checksum == crc32Of(data) ? data : Bytes();
}

void writeCacheFile(const std::filesystem::path& file, ByteView data) {
    std::filesystem::path unfinished = file;
    unfinished += fmt::format(".{:08x}", std::random_device()());
    const std::uint32_t checksum = crc32Of(data);
    std::ofstream stream(unfinished, std::ios::binary);
    stream.write(reinterpret_cast<const char*>(&checksum), sizeof checksum);
    stream.write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
    stream.close();
    std::error_code failure;
    if (stream)
        std::filesystem::rename(unfinished, file, failure);
    std::filesystem::remove(unfinished, failure);
}

} // namespace stipple::gpu
