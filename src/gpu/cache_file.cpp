#include "gpu/cache_file.hpp"

#include "io/crc32.hpp"
#include "io/output_set.hpp"

#include <fstream>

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
    const std::uint32_t checksum = crc32Of(data);
    try {
        OutputSet outputs;
        TempFile& contents = outputs.create(file.string());
        contents.append({reinterpret_cast<const std::uint8_t*>(&checksum), sizeof checksum});
        contents.append(data);
        outputs.commit();
    } catch (const Error&) {
        // A cache that cannot be written only costs the next run some time.
        return;
    }
}

} // namespace stipple::gpu
