#pragma once

#include <cstdint>

namespace stipple {

/// Bytes that this process could take without swapping or passing its container's limit.
std::uint64_t freeMemory();

} // namespace stipple
