#include "formats/image/picture_files.hpp"

#include "core/fail.hpp"
#include "formats/detect.hpp"
#include "formats/image/png.hpp"
#include "formats/image/tiff.hpp"
#include "formats/image/webp_image.hpp"
#include "formats/output/guard.hpp"
#include "io/opener.hpp"

#include <turbojpeg.h>
#include <webp/encode.h>

#include <algorithm>
#include <utility>

namespace stipple::inline formats {
namespace {

constexpr std::uint64_t kMaxImageBytes = std::uint64_t{2} << 30;

/// Every format but TIFF is encoded in memory.
constexpr std::int64_t kMaxPixelsInMemory = 1 << 29;

constexpr int kLossyQuality = 95;

Bytes encodeLossyWebp(const Image& image) {
    std::uint8_t* bytes = nullptr;
    const std::size_t size =
        WebPEncodeRGBA(image.rgba.data(), image.width, image.height, 4 * image.width, kLossyQuality, &bytes);
    const std::unique_ptr<void, void (*)(void*)> owner(bytes, WebPFree);
    if (size == 0)
        fail(ErrorKind::limit, "libwebp cannot encode a picture of {}x{}; write a .png, .jpg or .tif",
             image.width, image.height);
    return {bytes, bytes + size};
}

struct ImageFormat {
    std::string_view ending;
    Bytes (*encode)(const Image&);
    int maxSide;
};

constexpr std::array kImageFormats{
    ImageFormat{".png", encodePng, INT32_MAX},
    ImageFormat{".jpg", encodeJpeg, 65'500},
    ImageFormat{".jpeg", encodeJpeg, 65'500},
    ImageFormat{".webp", encodeLossyWebp, kMaxWebpSide},
};

const ImageFormat* formatNamedBy(const std::string& path) {
    const auto* const format = std::ranges::find_if(
        kImageFormats, [&](const ImageFormat& each) { return hasEnding(path, each.ending); });
    return format == kImageFormats.end() ? nullptr : format;
}

void writeTiff(const TiffLayout& layout, ByteView pixels, const std::string& path,
               const OutputOptions& options) {
    OutputSet outputs = guardedOutput({path, Content::picture, options}, {});
    TiffWriter tiff(outputs.create(path), layout);
    tiff.add(0, 0, layout.width, layout.height, pixels);
    tiff.finish();
    outputs.commit();
}

} // namespace

void checkImage(const Image& image, const std::string& path) {
    if (image.width < 1 || image.height < 1 ||
        image.rgba.size() != std::size_t{4} * image.width * image.height)
        fail(ErrorKind::invalidArgument, "{}: {} bytes are not a picture of {}x{}", path, image.rgba.size(),
             image.width, image.height);
}

Image flattened(Image image) {
    for (std::size_t pixel = 0; pixel < image.rgba.size(); pixel += 4)
        if (const unsigned alpha = std::exchange(image.rgba[pixel + 3], 255); alpha < 255)
            for (std::uint8_t& value : std::span(image.rgba).subspan(pixel, 3))
                value = static_cast<std::uint8_t>((value * alpha + 127) / 255);
    return image;
}

Bytes encodeJpeg(const Image& image) {
    const std::unique_ptr<void, int (*)(tjhandle)> handle(tjInitCompress(), tjDestroy);
    unsigned char* bytes = nullptr;
    unsigned long size = 0;
    const bool isEncoded =
        handle && tjCompress2(handle.get(), flattened(image).rgba.data(), image.width, 0, image.height,
                              TJPF_RGBA, &bytes, &size, TJSAMP_444, kLossyQuality, TJFLAG_ACCURATEDCT) == 0;
    const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owner(bytes, tjFree);
    if (!isEncoded)
        throw std::bad_alloc();
    return {bytes, bytes + size};
}

bool namesTiff(const std::string& path) {
    return hasEnding(path, ".tif") || hasEnding(path, ".tiff");
}

void checkImageFits(const std::string& path, int width, int height) {
    if (namesTiff(path))
        return;
    const ImageFormat* const format = formatNamedBy(path);
    if (!format)
        fail(ErrorKind::invalidArgument, "{}: names no kind of picture; end it in .png, .jpg, .webp or .tif",
             path);
    if (std::max(width, height) > format->maxSide || std::int64_t{width} * height > kMaxPixelsInMemory)
        fail(ErrorKind::limit, "{}: {}x{} pixels are too many for a {}; write a .tif", path, width, height,
             format->ending);
}

} // namespace stipple::inline formats

namespace stipple {

Image readPng(const std::string& source, const JobControl& control) {
    Image image;
    Job::run(control, [&](const Job& job) {
        image = decodePng(openBytes(source, job)->readAll(kMaxImageBytes), source);
    });
    return image;
}

Image readImage(const std::string& source, const JobControl& control) {
    Image image;
    Job::run(control, [&](const Job& job) {
        image = decodeImage(openBytes(source, job)->readAll(kMaxImageBytes), source);
    });
    return image;
}

bool namesImage(const std::string& path) {
    return formatNamedBy(path) != nullptr || namesTiff(path);
}

void writePng(const Image& image, const std::string& path, const OutputOptions& options) {
    checkImage(image, path);
    writeGuarded(path, Content::picture, encodePng(image), options);
}

void writeImage(const Image& image, const std::string& path, const OutputOptions& options) {
    checkImage(image, path);
    checkImageFits(path, image.width, image.height);
    if (namesTiff(path))
        writeTiff({image.width, image.height}, image.rgba, path, options);
    else
        writeGuarded(path, Content::picture, formatNamedBy(path)->encode(image), options);
}

void writeDepth(std::span<const float> depth, int width, int height, const std::string& path,
                const OutputOptions& options) {
    if (!namesTiff(path))
        fail(ErrorKind::invalidArgument, "{}: depth is written as TIFF, so the name must end in .tif", path);
    if (width < 1 || height < 1 || depth.size() != static_cast<std::size_t>(width) * height)
        fail(ErrorKind::invalidArgument, "{}: {} depths are not a picture of {}x{}", path, depth.size(),
             width, height);
    writeTiff({width, height, TiffLayout::depth}, asBytes(depth), path, options);
}

} // namespace stipple
