#pragma once

#include "io/bytes.hpp"

namespace stipple {

/// The checksum of zip and PNG. To continue one, pass the result so far.
std::uint32_t crc32Of(ByteView bytes, std::uint32_t soFar = 0);

} // namespace stipple
