#pragma once

#include "core/job.hpp"
#include "io/byte_source.hpp"
#include "io/temp_file.hpp"

#include <optional>

namespace stipple::inline io {

/// This is a place in a compressed stream, from which it is unpacked onwards in bounded memory.
class Decompressor {
public:
    virtual ~Decompressor() = default;

    /// Fills `into` and returns its size, or less at the end of the stream, where the checksum is checked.
    virtual std::size_t readSome(std::span<std::uint8_t> into) = 0;
};

/// Like zlib's gzread(), it joins members that follow one another, and hands on as they are bytes that are
/// not gzip. A server that names gzip as their coding has had them unpacked on the way.
class GzipDecompressor final : public Decompressor {
public:
    /// Deflate can do no better than this.
    static constexpr std::uint64_t kMaxRatio = 1032;

    explicit GzipDecompressor(ByteSourcePtr source);

    /// The copy goes on from the same place by itself.
    GzipDecompressor(const GzipDecompressor& other);

    GzipDecompressor& operator=(const GzipDecompressor&) = delete;
    ~GzipDecompressor() override;

    std::size_t readSome(std::span<std::uint8_t> into) override;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// A block of one repeated byte takes four, and stands for 128 KiB at most.
inline constexpr std::uint64_t kMaxZstdRatio = 32768;

std::unique_ptr<Decompressor> zstdDecompressor(ByteSourcePtr source);

/// Returns one Zstandard frame of all the pieces. Each ends a block, and so has an entropy code of its own.
/// `isThorough` takes a far slower level of compression.
Bytes zstdOfPieces(std::span<const Bytes> pieces, bool isThorough = false);

/// Returns nothing unless `frame` is one whole frame that states its size, which is at most `limit`.
std::optional<Bytes> fromZstd(ByteView frame, std::size_t limit);

/// Returns nothing unless `stream` is raw deflate that unpacks to exactly `size` bytes.
std::optional<Bytes> fromDeflate(ByteView stream, std::size_t size);

/// Returns a zlib stream, made for speed more than for size.
Bytes quickZlibOf(ByteView bytes);

// Both of these work in parallel, give the same bytes at any thread count, and make the single gzip member
// or Zstandard frame that the simplest readers expect.

void appendGzip(TempFile& to, std::span<const TempFile* const> from, const Job& job);

/// `shortestMatch` is 4, 5 or 6 bytes. Data with few distinct values is better off with longer ones.
void appendZstd(TempFile& to, const TempFile& from, int shortestMatch, const Job& job);

} // namespace stipple::inline io
