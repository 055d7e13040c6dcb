#include "formats/webp_image.hpp"

#include "core/fail.hpp"

#include <webp/decode.h>

namespace stipple {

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

} // namespace stipple
