#pragma once

#include "io/resource.hpp"

namespace stipple::inline io {

/// If `path` is a folder, opens the first of `indexNames` that it holds.
ResourcePtr openFileResource(const std::string& path, IndexNames indexNames);

/// Reads a pipe to its end, which takes as long as its writer does. Null if `path` is no pipe.
ResourcePtr drainPipe(const std::string& path, const Job& job);

/// As Resource::Description::identity, of whatever file has that path now. Empty if none has.
std::string identityOfFile(const std::string& path);

} // namespace stipple::inline io
