#include "formats/image/image_file.hpp"

#include "core/fail.hpp"
#include "formats/image/png.hpp"
#include "io/compression.hpp"

#include <stipple/camera.hpp>

#include <turbojpeg.h>
#include <webp/decode.h>

#include <climits>
#include <memory>

namespace stipple::inline formats {
namespace {

Image blankImage(ImageSize size) {
    return {static_cast<int>(size.width), static_cast<int>(size.height), Bytes(4 * size.area())};
}

class JpegReader {
public:
    JpegReader(ByteView file, const std::string& name) : file_(file), name_(name) {
        if (!handle_)
            throw std::bad_alloc();
    }

    ImageSize size() const {
        int width = 0;
        int height = 0;
        int unused = 0;
        check(tjDecompressHeader3(handle_.get(), file_.data(), length(), &width, &height, &unused, &unused));
        if (width < 1 || height < 1)
            fail(ErrorKind::corrupt, "{}: the JPEG image has no pixels", name_);
        return {static_cast<std::size_t>(width), static_cast<std::size_t>(height)};
    }

    void decode(Image& image) const {
        check(tjDecompress2(handle_.get(), file_.data(), length(), image.rgba.data(), image.width, 0,
                            image.height, TJPF_RGBA, TJFLAG_LIMITSCANS));
    }

private:
    /// The library's type is narrower on Windows. A longer file then reads as one that is cut short.
    unsigned long length() const {
        return static_cast<unsigned long>(std::min<std::size_t>(file_.size(), ULONG_MAX));
    }

    /// Many good pictures draw a warning, for stray bytes and the like. So does one that is cut short.
    void check(int result) const {
        if (result == 0)
            return;
        const std::string_view message = tjGetErrorStr2(handle_.get());
        if (tjGetErrorCode(handle_.get()) != TJERR_WARNING || message == "Premature end of JPEG file")
            fail(ErrorKind::corrupt, "{}: {}", name_, message);
    }

    ByteView file_;
    const std::string& name_;
    std::unique_ptr<void, int (*)(tjhandle)> handle_{tjInitDecompress(), tjDestroy};
};

bool isPng(ByteView file) {
    return asText(file).starts_with("\x89PNG");
}

bool isJpeg(ByteView file) {
    return asText(file).starts_with("\xFF\xD8\xFF");
}

ImageSize uncheckedSize(ByteView file, const std::string& name) {
    if (isPng(file))
        return pngSize(file, name);
    if (isJpeg(file))
        return JpegReader(file, name).size();
    int width = 0;
    int height = 0;
    if (!asText(file).starts_with("RIFF") || !WebPGetInfo(file.data(), file.size(), &width, &height))
        fail(ErrorKind::unsupported, "{}: is not a PNG, JPEG or WebP image", name);
    return {static_cast<std::size_t>(width), static_cast<std::size_t>(height)};
}

} // namespace

void checkImageSize(ImageSize size, ByteView file, const std::string& name) {
    if (size.width > kMaxImageSide || size.height > kMaxImageSide)
        fail(ErrorKind::limit, "{}: {}x{} exceeds maximum {} pixels a side", name, size.width, size.height,
             kMaxImageSide);

    // A PNG packs at most this many pixels of one bit into a byte, and a JPEG fewer. A WebP has no such
    // bound.
    if ((isPng(file) || isJpeg(file)) && size.area() > 8 * GzipDecompressor::kMaxRatio * file.size())
        fail(ErrorKind::corrupt, "{}: cut short: its {} bytes cannot hold the {}x{} pixels it claims", name,
             file.size(), size.width, size.height);
}

ImageSize imageSize(ByteView file, const std::string& name) {
    const ImageSize size = uncheckedSize(file, name);
    checkImageSize(size, file, name);
    return size;
}

Image decodeImage(ByteView file, const std::string& name) {
    if (isPng(file))
        return decodePng(file, name);
    Image image = blankImage(imageSize(file, name));
    if (isJpeg(file))
        JpegReader(file, name).decode(image);
    else if (!WebPDecodeRGBAInto(file.data(), file.size(), image.rgba.data(), image.rgba.size(),
                                 4 * image.width))
        fail(ErrorKind::corrupt, "{}: the WebP image is cut short or damaged", name);
    return image;
}

} // namespace stipple::inline formats
