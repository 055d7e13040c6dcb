#pragma once

#include "io/bytes.hpp"

#include <stipple/image.hpp>

// The writers of pictures and films share these functions.

namespace stipple::inline formats {

/// Throws unless the image has pixels, and as many bytes as its size says.
void checkImage(const Image& image, const std::string& path);

/// Returns the picture as it looks on black.
Image flattened(Image image);

Bytes encodeJpeg(const Image& image);

bool namesTiff(const std::string& path);

/// Throws unless the format that `path` names can hold a picture of this size.
void checkImageFits(const std::string& path, int width, int height);

} // namespace stipple::inline formats
