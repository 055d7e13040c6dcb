#include "io/memory.hpp"

#include <windows.h>

#include <algorithm>

namespace stipple::inline io {

std::uint64_t freeMemory() {
    MEMORYSTATUSEX status{.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    // Windows refuses memory that the page file could not back, however much lies unused.
    return std::min(status.ullAvailPhys, status.ullAvailPageFile);
}

} // namespace stipple::inline io
