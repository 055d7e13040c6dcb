#pragma once

#include "io/bytes.hpp"

#include <filesystem>

// A file keeps the driver's pipeline cache between runs. Losing it costs only time, so nothing here throws.

namespace stipple::gpu {

/// Returns nothing if the file is missing, damaged or has grown too large. Drivers trust what they are given.
Bytes readCacheFile(const std::filesystem::path& file);

/// Replaces the file whole, so other processes may read and write it meanwhile.
void writeCacheFile(const std::filesystem::path& file, ByteView data);

} // namespace stipple::gpu
