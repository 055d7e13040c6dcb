#include "formats/image/png.hpp"

#include "core/fail.hpp"

#include <png.h>

namespace stipple::inline formats {
namespace {

/// Reads the header, and frees libpng's memory when it is destroyed.
struct PngReader : png_image {
    PngReader(ByteView file, const std::string& name) : png_image{.version = PNG_IMAGE_VERSION} {
        if (!png_image_begin_read_from_memory(this, file.data(), file.size()))
            fail(ErrorKind::corrupt, "{}: {}", name, message);
    }
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_image_free(this); }
};

} // namespace

ImageSize pngSize(ByteView file, const std::string& name) {
    const PngReader png(file, name);
    return {png.width, png.height};
}

Image decodePng(ByteView file, const std::string& name) {
    PngReader png(file, name);
    checkImageSize({png.width, png.height}, file, name);
    png.format = PNG_FORMAT_RGBA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    Image image{static_cast<int>(png.width), static_cast<int>(png.height), Bytes(PNG_IMAGE_SIZE(png))};
    if (!png_image_finish_read(&png, nullptr, image.rgba.data(), 0, nullptr))
        fail(ErrorKind::corrupt, "{}: {}", name, png.message);
    return image;
}

} // namespace stipple::inline formats
