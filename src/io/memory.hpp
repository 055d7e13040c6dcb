#pragma once

#include <cstdint>

namespace stipple::inline io {

/// Bytes that this process could take without swapping or passing its container's limit.
std::uint64_t freeMemory();

} // namespace stipple::inline io
