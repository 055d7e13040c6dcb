#pragma once

#include "io/descriptor.hpp"

#include <sys/stat.h>

namespace stipple::inline io {

inline constexpr mode_t kNewFileMode = 0666;

inline int numberOf(const Descriptor& file) {
    return static_cast<int>(file.native());
}

FileFacts factsIn(const struct stat& status);

} // namespace stipple::inline io
