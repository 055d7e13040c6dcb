#include "io/crc32.hpp"

#include <libdeflate.h>

namespace stipple {

std::uint32_t crc32Of(ByteView bytes, std::uint32_t soFar) {
    // libdeflate takes a null pointer as a request to start again.
    return bytes.empty() ? soFar : libdeflate_crc32(soFar, bytes.data(), bytes.size());
}

} // namespace stipple
