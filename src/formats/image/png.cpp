#include "formats/image/png.hpp"

#include "core/fail.hpp"
#include "formats/output/guard.hpp"
#include "io/opener.hpp"

#include <png.h>

namespace stipple::inline formats {
namespace {

constexpr std::uint64_t kMaxPngBytes = std::uint64_t{2} << 30;

/// Reads the header, and frees what that took.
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

namespace stipple {

Image readPng(const std::string& source, const JobControl& control) {
    Image image;
    Job::run(control, [&](const Job& job) {
        image = decodePng(openBytes(source, job)->readAll(kMaxPngBytes), source);
    });
    return image;
}

void writePng(const Image& image, const std::string& path, const OutputOptions& options) {
    if (image.width < 1 || image.height < 1 ||
        image.rgba.size() != std::size_t{4} * image.width * image.height)
        fail(ErrorKind::invalidArgument, "{}: {} bytes are not a picture of {}x{}", path, image.rgba.size(),
             image.width, image.height);
    writeGuarded(path, Content::picture, encodePng(image), options);
}

} // namespace stipple
