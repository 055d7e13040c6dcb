#pragma once

#include <cstdint>

namespace stipple::inline io {

/// Returns how many bytes this process could take without swapping or passing its container's limit.
std::uint64_t freeMemory();

} // namespace stipple::inline io
