#pragma once

#include "io/resource.hpp"

namespace stipple::inline io {

/// If `path` is a folder, opens the first of `indexNames` that it holds.
ResourcePtr openFileResource(const std::string& path, IndexNames indexNames);

/// Reads a pipe to its end, which takes as long as its writer does. Returns null if `path` is no pipe.
ResourcePtr drainPipe(const std::string& path, const Job& job);

/// Returns the Resource::Description::identity of the file that has that path now, or an empty text if none
/// has.
std::string identityOfFile(const std::string& path);

} // namespace stipple::inline io
