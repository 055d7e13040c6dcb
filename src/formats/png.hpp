#pragma once

#include "formats/image_file.hpp"

namespace stipple {

/// Reads the header alone.
ImageSize pngSize(ByteView file, const std::string& name);

Image decodePng(ByteView file, const std::string& name);

} // namespace stipple
