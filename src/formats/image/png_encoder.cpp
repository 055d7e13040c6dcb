// libpng tries five filters on each row and compresses with zlib, which takes a hundred times as long as
// drawing the picture. One filter and libdeflate give nearly the same size.

#include "formats/image/png.hpp"
#include "io/compression.hpp"
#include "io/crc32.hpp"

#include <algorithm>
#include <cstdlib>

namespace stipple::inline formats {
namespace {

constexpr std::uint8_t kPaethFilter = 4;

/// Each row has one pixel of zeros before it. The loop has no branch, so that it is vectorised.
void filterRow(const Bytes& row, const Bytes& above, std::size_t channels, std::uint8_t* __restrict out) {
    const std::uint8_t* const own = row.data();
    const std::uint8_t* const upper = above.data();
    for (std::size_t i = 0, end = row.size() - channels; i < end; ++i) {
        const std::int16_t left = own[i];
        const std::int16_t up = upper[i + channels];
        const std::int16_t corner = upper[i];
        const auto toLeft = static_cast<std::int16_t>(std::abs(up - corner));
        const auto toUp = static_cast<std::int16_t>(std::abs(left - corner));
        const auto toCorner = static_cast<std::int16_t>(std::abs(left + up - 2 * corner));
        const std::int16_t other = toUp <= toCorner ? up : corner;
        out[i] = static_cast<std::uint8_t>(own[i + channels] -
                                           (toLeft <= std::min(toUp, toCorner) ? left : other));
    }
}

Bytes filteredRows(const Image& image, std::size_t channels) {
    const auto width = static_cast<std::size_t>(image.width);
    const std::size_t stride = 1 + channels * width;
    Bytes rows(stride * image.height);
    // A spare pixel at the end lets each pixel be copied whole, whether it keeps its alpha or not.
    Bytes row(channels * (width + 2));
    Bytes above(row.size());
    Bytes filtered(row.size());
    for (std::size_t y = 0; y < static_cast<std::size_t>(image.height); ++y) {
        const std::uint8_t* const pixels = &image.rgba[4 * y * width];
        rows[y * stride] = kPaethFilter;
        // A row of background repeats the one above it, and so is filtered to zeros.
        if (y > 0 && std::equal(pixels, pixels + 4 * width, pixels - 4 * width))
            continue;
        std::uint8_t* const packed = &row[channels];
        for (std::size_t x = 0; x < width; ++x)
            store(packed + channels * x, load<std::uint32_t>(pixels + 4 * x));
        filterRow(row, above, channels, filtered.data());
        std::copy_n(filtered.begin(), stride - 1, &rows[y * stride + 1]);
        row.swap(above);
    }
    return rows;
}

void appendBigEndian(Bytes& bytes, std::uint32_t value) {
    for (int shift = 24; shift >= 0; shift -= 8)
        bytes.push_back(static_cast<std::uint8_t>(value >> shift));
}

void appendChunk(Bytes& file, std::string_view type, ByteView data) {
    appendBigEndian(file, static_cast<std::uint32_t>(data.size()));
    const std::size_t start = file.size();
    file.insert(file.end(), type.begin(), type.end());
    file.insert(file.end(), data.begin(), data.end());
    appendBigEndian(file, crc32Of(ByteView(file).subspan(start)));
}

} // namespace

Bytes encodePng(const Image& image) {
    constexpr std::uint8_t kBitDepth = 8, kRgb = 2, kRgba = 6;
    constexpr std::size_t kMostChunkBytes = 1 << 22;
    std::uint32_t commonBits = ~0U;
    for (std::size_t i = 0; i < image.rgba.size(); i += 4)
        commonBits &= load<std::uint32_t>(&image.rgba[i]);
    const bool isOpaque = commonBits >> 24 == 255;
    const Bytes packed = quickZlibOf(filteredRows(image, isOpaque ? 3 : 4));

    Bytes header;
    appendBigEndian(header, image.width);
    appendBigEndian(header, image.height);
    header.insert(header.end(), {kBitDepth, isOpaque ? kRgb : kRgba, 0, 0, 0});
    Bytes file{0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
    file.reserve(packed.size() + packed.size() / 1024 + 128);
    appendChunk(file, "IHDR", header);
    appendChunk(file, "sRGB", Bytes{0});
    for (std::size_t first = 0; first < packed.size(); first += kMostChunkBytes)
        appendChunk(file, "IDAT",
                    ByteView(packed).subspan(first, std::min(kMostChunkBytes, packed.size() - first)));
    appendChunk(file, "IEND", {});
    return file;
}

} // namespace stipple::inline formats
