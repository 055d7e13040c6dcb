#include "formats/image/tiff.hpp"

#include "core/fail.hpp"

#ifdef STIPPLE_HAS_TIFF

#include <tiffio.h>

#include <algorithm>
#include <cstdio>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kPixelBytes = 4;

/// Offsets of a classic TIFF have 32 bits. Not every program reads the larger kind.
constexpr std::uint64_t kMostClassicBytes = std::uint64_t{3} << 30;

// These are tags of the GeoTIFF standard, which libtiff does not know.
constexpr std::uint32_t kPixelScaleTag = 33550;
constexpr std::uint32_t kTiePointTag = 33922;
constexpr std::uint32_t kTransformationTag = 34264;
constexpr std::uint32_t kGeoKeysTag = 34735;

// These are GeoTIFF's keys, and their values.
constexpr std::uint16_t kModelTypeKey = 1024;
constexpr std::uint16_t kRasterTypeKey = 1025;
constexpr std::uint16_t kProjectedCrsKey = 3072;
constexpr std::uint16_t kProjected = 1;
constexpr std::uint16_t kPixelIsArea = 1;

/// libtiff writes through this. No exception may pass through its code, so the first fault waits here.
struct Stream {
    static Stream& of(thandle_t handle) { return *static_cast<Stream*>(handle); }

    template <bool Writes>
    static tmsize_t transfer(thandle_t handle, void* data, tmsize_t size) {
        Stream& stream = of(handle);
        const std::span bytes(static_cast<std::uint8_t*>(data), size);
        try {
            if constexpr (Writes)
                stream.file.write(stream.offset, bytes);
            else
                stream.file.read(stream.offset, bytes);
        } catch (const Error& error) {
            stream.failure = stream.failure.value_or(error);
            return -1;
        }
        stream.offset += size;
        return size;
    }

    static toff_t size(thandle_t handle) { return of(handle).file.size(); }

    static toff_t seek(thandle_t handle, toff_t to, int from) {
        return of(handle).offset = to + (from == SEEK_END   ? size(handle)
                                         : from == SEEK_CUR ? of(handle).offset
                                                            : 0);
    }

    static int report(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                      va_list arguments) {
        std::array<char, 256> message{};
        std::vsnprintf(message.data(), message.size(), format, arguments);
        Stream& stream = of(handle);
        stream.failure =
            stream.failure.value_or(Error(ErrorKind::io, stream.file.name() + ": " + message.data()));
        return 1;
    }

    void require(bool hasSucceeded) const {
        if (!hasSucceeded)
            throw failure.value_or(Error(ErrorKind::io, file.name() + ": libtiff cannot write it"));
    }

    TempFile& file;
    std::uint64_t offset = 0;
    std::optional<Error> failure;
};

void place(TIFF* tiff, const TiffLayout::Placement& placement) {
    static std::array<char, 8> name{"GeoTIFF"};
    for (const std::uint32_t tag : {kPixelScaleTag, kTiePointTag, kTransformationTag, kGeoKeysTag}) {
        const TIFFFieldInfo field{
            tag, TIFF_VARIABLE, TIFF_VARIABLE, tag == kGeoKeysTag ? TIFF_SHORT : TIFF_DOUBLE, FIELD_CUSTOM, 1,
            1,   name.data()};
        TIFFMergeFieldInfo(tiff, &field, 1);
    }
    const auto& [corner, across, down, code] = placement;
    // More programs know a scale and a tie point, but those cannot turn a picture.
    if (across[1] == 0 && down[0] == 0 && across[0] > 0 && down[1] < 0) {
        const std::array<double, 3> scale{across[0], -down[1], 0};
        const std::array<double, 6> tiePoint{0, 0, 0, corner[0], corner[1], 0};
        TIFFSetField(tiff, kPixelScaleTag, 3, scale.data());
        TIFFSetField(tiff, kTiePointTag, 6, tiePoint.data());
    } else {
        const std::array<double, 16> matrix{
            across[0], down[0], 0, corner[0], across[1], down[1], 0, corner[1], 0, 0, 0, 0, 0, 0, 0, 1};
        TIFFSetField(tiff, kTransformationTag, 16, matrix.data());
    }
    // The keys follow the version, 1.1.0, and their count.
    std::vector<std::uint16_t> keys{1, 1, 0, 0};
    const auto addKey = [&](std::uint16_t key, std::uint16_t value) {
        keys.insert(keys.end(), {key, 0, 1, value});
        ++keys[3];
    };
    if (code != 0)
        addKey(kModelTypeKey, kProjected);
    addKey(kRasterTypeKey, kPixelIsArea);
    if (code != 0)
        addKey(kProjectedCrsKey, code);
    TIFFSetField(tiff, kGeoKeysTag, static_cast<int>(keys.size()), keys.data());
}

} // namespace

struct TiffWriter::State {
    Stream stream;
    std::unique_ptr<TIFF, void (*)(TIFF*)> tiff{nullptr, TIFFClose};
};

TiffWriter::TiffWriter(TempFile& file, const TiffLayout& layout)
    : state_(std::make_unique<State>(State{{file}})) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), Stream::report, &state_->stream);
    const bool isLarge = kPixelBytes * layout.width * layout.height > kMostClassicBytes;
    state_->tiff.reset(TIFFClientOpenExt(
        file.name().c_str(), isLarge ? "w8" : "w", &state_->stream, Stream::transfer<false>,
        Stream::transfer<true>, Stream::seek, [](thandle_t) { return 0; }, Stream::size, nullptr, nullptr,
        options.get()));
    TIFF* const tiff = state_->tiff.get();
    state_->stream.require(tiff != nullptr);

    const bool isDepth = layout.samples == TiffLayout::depth;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, layout.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, layout.height);
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, kTileSide);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, kTileSide);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, isDepth ? 1 : 4);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, isDepth ? 32 : 8);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, isDepth ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, isDepth ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, 1);
    if (!isDepth) {
        const std::uint16_t straightAlpha = EXTRASAMPLE_UNASSALPHA;
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &straightAlpha);
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    }
    if (layout.placement)
        place(tiff, *layout.placement);
}

void TiffWriter::add(int left, int top, int width, int height, ByteView pixels) {
    for (int y = 0; y < height; y += kTileSide) {
        for (int x = 0; x < width; x += kTileSide) {
            Bytes tile(kPixelBytes * kTileSide * kTileSide);
            for (int row = 0; row < std::min(kTileSide, height - y); ++row)
                std::copy_n(&pixels[kPixelBytes * (static_cast<std::size_t>(width) * (y + row) + x)],
                            kPixelBytes * std::min(kTileSide, width - x),
                            &tile[kPixelBytes * kTileSide * row]);
            state_->stream.require(TIFFWriteTile(state_->tiff.get(), tile.data(), left + x, top + y, 0, 0) >=
                                   0);
        }
    }
}

void TiffWriter::finish() {
    state_->stream.require(TIFFFlush(state_->tiff.get()) == 1);
    state_->tiff.reset();
}

} // namespace stipple::inline formats

#else

namespace stipple::inline formats {

struct TiffWriter::State {};

TiffWriter::TiffWriter(TempFile& file, const TiffLayout& /*layout*/) {
    fail(ErrorKind::unsupported,
         "{}: this build cannot write TIFF, since it was made without libtiff 4.5 (Debian and Ubuntu: apt "
         "install libtiff-dev)",
         file.name());
}

void TiffWriter::add(int /*left*/, int /*top*/, int /*width*/, int /*height*/, ByteView /*pixels*/) {}
void TiffWriter::finish() {}

} // namespace stipple::inline formats

#endif

stipple::TiffWriter::~TiffWriter() = default;
