#pragma once

#include "io/bytes.hpp"

namespace stipple::inline io {

/// Returns the checksum of zip and PNG. To continue one, pass the result so far.
std::uint32_t crc32Of(ByteView bytes, std::uint32_t soFar = 0);

/// Returns the checksum of two runs of bytes, one after the other, from the checksum of each.
std::uint32_t crc32OfBoth(std::uint32_t first, std::uint32_t second, std::uint64_t secondBytes);

} // namespace stipple::inline io
