#include "io/crc32.hpp"

#include <libdeflate.h>
#include <zlib.h>

namespace stipple::inline io {

std::uint32_t crc32Of(ByteView bytes, std::uint32_t soFar) {
    // libdeflate takes a null pointer as a request to start again.
    return bytes.empty() ? soFar : libdeflate_crc32(soFar, bytes.data(), bytes.size());
}

std::uint32_t crc32OfBoth(std::uint32_t first, std::uint32_t second, std::uint64_t secondBytes) {
    return static_cast<std::uint32_t>(crc32_combine(first, second, static_cast<z_off_t>(secondBytes)));
}

} // namespace stipple::inline io
