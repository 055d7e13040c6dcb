#pragma once

#include "io/byte_source.hpp"

#include <initializer_list>

namespace stipple {

/// Opens a file. If `path` is a folder, opens the first of `indexNames` that it holds.
ByteSourcePtr openFile(const std::string& path, std::initializer_list<std::string_view> indexNames = {});

/// The path that `relativePath` stands for when the file `referrer` names it.
std::string resolveAgainst(const std::string& referrer, const std::string& relativePath);

} // namespace stipple
