#pragma once

#include "io/bytes.hpp"

#include <stipple/image.hpp>

// PNG, JPEG and WebP are told apart by their content. Any bytes are safe. `name` is for messages.

namespace stipple::inline formats {

struct ImageSize {
    std::size_t width = 0;
    std::size_t height = 0;

    std::size_t area() const { return width * height; }
};

/// Throws ErrorKind::limit if a side is above kMaxImageSide, and corrupt if the file is too short for the
/// size.
void checkImageSize(ImageSize size, ByteView file, const std::string& name);

/// Reads the header alone, and checks the size.
ImageSize imageSize(ByteView file, const std::string& name);

Image decodeImage(ByteView file, const std::string& name);

} // namespace stipple::inline formats
