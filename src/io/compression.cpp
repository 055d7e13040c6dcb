#include "io/compression.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "io/crc32.hpp"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

namespace stipple::inline io {
namespace {

constexpr std::uint64_t kPieceBytes = 1 << 20;
constexpr int kDeflateLevel = 5;

/// Quantised splats are noise with the odd long repeat, such as an SH palette entry. A large table of
/// matches finds those about as well as level 12 does, in a fraction of the time.
constexpr std::array<std::pair<ZSTD_cParameter, int>, 4> kZstdSettings{{
    {ZSTD_c_compressionLevel, 8},
    {ZSTD_c_hashLog, 21},
    {ZSTD_c_windowLog, 22},
    {ZSTD_c_checksumFlag, 1},
}};

Bytes readPiece(const TempFile& file, std::uint64_t offset) {
    Bytes piece(std::min(kPieceBytes, file.size() - offset));
    file.read(offset, piece);
    return piece;
}

/// Lets more blocks follow a finished deflate stream: clears the flag of its last block, which only decoding
/// can find, and ends it on a whole byte with an empty stored block.
void reopenDeflate(Bytes& packed, std::span<std::uint8_t> scratch) {
    constexpr int kUnusedBits = 63, kInLastBlock = 64, kAtBlockEnd = 128;
    z_stream stream{};
    stream.next_in = packed.data();
    stream.avail_in = static_cast<uInt>(packed.size());
    stream.next_out = scratch.data();
    stream.avail_out = static_cast<uInt>(scratch.size());
    int result = inflateInit2(&stream, -MAX_WBITS);
    std::size_t beginBit = 0;
    std::size_t endBit = 0;
    while (result == Z_OK && !(stream.data_type & kInLastBlock && stream.data_type & kAtBlockEnd)) {
        beginBit = endBit;
        result = inflate(&stream, Z_BLOCK);
        endBit = 8 * stream.total_in - (stream.data_type & kUnusedBits);
    }
    inflateEnd(&stream);
    if (result != Z_OK)
        fail(ErrorKind::limit, "cannot compress: {}", zError(result));

    packed[beginBit / 8] &= static_cast<std::uint8_t>(~(1U << beginBit % 8));
    // The stored block starts with three zero bits. Those that libdeflate leaves unused are zero too.
    packed.resize((endBit + 3 + 7) / 8);
    appendValue<std::uint32_t>(packed, 0xFFFF0000);
}

auto deflaterAt(int level) {
    std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
        libdeflate_alloc_compressor(level), libdeflate_free_compressor);
    if (!compressor)
        throw std::bad_alloc();
    return compressor;
}

struct DeflatedPiece {
    const TempFile* file;
    std::uint64_t offset;
    Bytes packed;
    std::uint32_t crc = 0;
    std::size_t size = 0;

    void pack() {
        Bytes raw = readPiece(*file, offset);
        size = raw.size();
        crc = crc32Of(raw);
        const auto compressor = deflaterAt(kDeflateLevel);
        packed.resize(libdeflate_deflate_compress_bound(compressor.get(), size));
        packed.resize(
            libdeflate_deflate_compress(compressor.get(), raw.data(), size, packed.data(), packed.size()));
        reopenDeflate(packed, raw);
    }
};

} // namespace

Bytes quickZlibOf(ByteView bytes) {
    const auto compressor = deflaterAt(1);
    // Most of the room is never used, and so is left untouched.
    const std::size_t room = libdeflate_zlib_compress_bound(compressor.get(), bytes.size());
    const auto packed = std::make_unique_for_overwrite<std::uint8_t[]>(room);
    const std::size_t size =
        libdeflate_zlib_compress(compressor.get(), bytes.data(), bytes.size(), packed.get(), room);
    return {packed.get(), packed.get() + size};
}

void appendGzip(TempFile& to, std::span<const TempFile* const> from, const Job& job) {
    constexpr std::size_t kPiecesAtOnce = 32;
    constexpr std::array<std::uint8_t, 10> kHeader{0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 255};
    constexpr std::array<std::uint8_t, 2> kEmptyLastBlock{3, 0};

    std::vector<DeflatedPiece> pieces;
    for (const TempFile* file : from)
        for (std::uint64_t offset = 0; offset < file->size(); offset += kPieceBytes)
            pieces.push_back({file, offset});

    to.append(kHeader);
    std::uint32_t crc = 0;
    std::uint64_t size = 0;
    for (std::size_t first = 0; first < pieces.size(); first += kPiecesAtOnce) {
        job.progress(static_cast<double>(first) / static_cast<double>(pieces.size()));
        const auto round = std::span(pieces).subspan(first, std::min(kPiecesAtOnce, pieces.size() - first));
        parallelTasks(round.size(), [&](std::size_t i) { round[i].pack(); });
        for (DeflatedPiece& piece : round) {
            to.append(std::exchange(piece.packed, {}));
            crc = crc32OfBoth(crc, piece.crc, piece.size);
            size += piece.size;
        }
    }
    to.append(kEmptyLastBlock);
    to.append(asBytes(std::array{crc, static_cast<std::uint32_t>(size)}));
}

void appendZstd(TempFile& to, const TempFile& from, int shortestMatch, const Job& job) {
    const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context)
        throw std::bad_alloc();
    for (const auto& [parameter, value] : kZstdSettings)
        ZSTD_CCtx_setParameter(context.get(), parameter, value);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, shortestMatch);
    // Any number of workers from one up gives the same bytes. Each holds some 40 MB.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_nbWorkers, std::min(threadCount(), 4));
    ZSTD_CCtx_setPledgedSrcSize(context.get(), from.size());

    Bytes packed(kPieceBytes);
    for (std::uint64_t offset = 0; offset < from.size(); offset += kPieceBytes) {
        job.progress(static_cast<double>(offset) / static_cast<double>(from.size()));
        const Bytes raw = readPiece(from, offset);
        const bool last = offset + raw.size() == from.size();
        ZSTD_inBuffer in{raw.data(), raw.size(), 0};
        for (std::size_t left = 1; last ? left > 0 : in.pos < in.size;) {
            ZSTD_outBuffer out{packed.data(), packed.size(), 0};
            left = ZSTD_compressStream2(context.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
            if (ZSTD_isError(left))
                fail(ErrorKind::limit, "{}: cannot compress: {}", to.name(), ZSTD_getErrorName(left));
            to.append({packed.data(), out.pos});
        }
    }
}

Bytes zstdOfPieces(std::span<const Bytes> pieces, bool isThorough) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    if (!context)
        throw std::bad_alloc();
    std::size_t size = 0;
    std::size_t room = 0;
    for (const Bytes& piece : pieces) {
        size += piece.size();
        room += ZSTD_compressBound(piece.size());
    }
    // In measured values a short match is chance, and costs more than the bytes that it stands for.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, isThorough ? 16 : 1);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setPledgedSrcSize(context.get(), size);
    Bytes frame(room);
    ZSTD_outBuffer out{frame.data(), frame.size(), 0};
    for (const Bytes& piece : pieces) {
        ZSTD_inBuffer in{piece.data(), piece.size(), 0};
        if (ZSTD_compressStream2(context.get(), &out, &in,
                                 &piece == &pieces.back() ? ZSTD_e_end : ZSTD_e_flush) != 0)
            throw std::bad_alloc();
    }
    frame.resize(out.pos);
    return frame;
}

} // namespace stipple::inline io
