#include "formats/image/webp_image.hpp"

#include "core/fail.hpp"

#include <webp/decode.h>
#include <webp/encode.h>

#include <new>

namespace stipple::inline formats {
namespace {

[[noreturn]] void failToEncode(const WebPPicture& picture) {
    // The encoder writes to memory, so a failed write means that memory ran out.
    if (const WebPEncodingError error = picture.error_code; error == VP8_ENC_ERROR_OUT_OF_MEMORY ||
                                                            error == VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY ||
                                                            error == VP8_ENC_ERROR_BAD_WRITE)
        throw std::bad_alloc();
    if (picture.error_code == VP8_ENC_ERROR_BAD_DIMENSION)
        fail(ErrorKind::limit, "a WebP image has 1 to {} pixels a side, and one of {}x{} is needed",
             WEBP_MAX_DIMENSION, picture.width, picture.height);
    fail(ErrorKind::limit, "libwebp cannot encode an image of {}x{} (its error {})", picture.width,
         picture.height, static_cast<int>(picture.error_code));
}

} // namespace

ImageSize webpSize(const ByteSource& source) {
    const Bytes head = source.head(64);
    int width = 0;
    int height = 0;
    if (!WebPGetInfo(head.data(), head.size(), &width, &height))
        fail(ErrorKind::corrupt, "{}: is not a WebP image{}", source.name(),
             asText(head).starts_with("version https://git-lfs")
                 ? " but a Git LFS pointer; run `git lfs pull`"
                 : "");
    return {static_cast<std::size_t>(width), static_cast<std::size_t>(height)};
}

std::vector<std::array<std::uint8_t, 4>> decodeWebp(const ByteSource& source) {
    const ImageSize size = webpSize(source);
    const Bytes file = source.readAll(8 * size.area() + (1 << 24));
    std::vector<std::array<std::uint8_t, 4>> texels(size.area());
    const auto rgba = asWritableBytes(texels);
    if (!WebPDecodeRGBAInto(file.data(), file.size(), rgba.data(), rgba.size(),
                            static_cast<int>(4 * size.width)))
        fail(ErrorKind::corrupt, "{}: the WebP image is cut short or damaged", source.name());
    return texels;
}

Bytes encodeWebp(std::span<const std::array<std::uint8_t, 4>> texels, std::size_t width, const Job& job) {
    job.throwIfCancelled();
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter written;
    if (!WebPConfigInit(&config) || !WebPPictureInit(&picture))
        fail(ErrorKind::unsupported, "the installed libwebp is not the one that Stipple was built for");
    WebPMemoryWriterInit(&written);
    config.lossless = 1;
    config.exact = 1;
    picture.use_argb = 1;
    picture.width = static_cast<int>(width);
    picture.height = static_cast<int>(texels.size() / width);
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &written;
    const bool encoded = WebPPictureImportRGBA(&picture, asBytes(texels).data(), 4 * picture.width) &&
                         WebPEncode(&config, &picture);
    WebPPictureFree(&picture);
    const std::unique_ptr<WebPMemoryWriter, void (*)(WebPMemoryWriter*)> owner(&written,
                                                                               WebPMemoryWriterClear);
    if (!encoded)
        failToEncode(picture);
    return {written.mem, written.mem + written.size};
}

} // namespace stipple::inline formats
