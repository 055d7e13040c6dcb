#pragma once

#include "formats/image/image_file.hpp"

namespace stipple::inline formats {

/// Reads the header alone.
ImageSize pngSize(ByteView file, const std::string& name);

Image decodePng(ByteView file, const std::string& name);

/// An opaque picture is stored without alpha.
Bytes encodePng(const Image& image);

} // namespace stipple::inline formats
