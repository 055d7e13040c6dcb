#pragma once

#include "io/resource.hpp"

namespace stipple::inline io {

/// If `path` is a folder, opens the first of `indexNames` that it holds.
ResourcePtr openFileResource(const std::string& path, IndexNames indexNames);

} // namespace stipple::inline io
