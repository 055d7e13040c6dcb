#include "core/fail.hpp"
#include "io/compression.hpp"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

namespace stipple::inline io {
namespace {

bool isGzipAt(const ByteSource& source, std::uint64_t offset) {
    return asText(source.read(offset, std::min<std::uint64_t>(2, source.size() - offset))) == "\x1F\x8B";
}

/// This supplies the compressed bytes, a piece at a time.
struct Input {
    ByteSourcePtr source;
    std::uint64_t next = 0;
    Bytes piece;
    std::size_t used = 0;

    /// Returns the bytes that are not used yet. There are none at the end of the stream.
    std::span<std::uint8_t> unused() {
        constexpr std::uint64_t kRefillBytes = 1 << 18;
        if (used == piece.size()) {
            piece.resize(std::min(kRefillBytes, source->size() - next));
            source->read(next, piece);
            next += piece.size();
            used = 0;
        }
        return std::span(piece).subspan(used);
    }

    [[noreturn]] void refuse(const char* reason) const {
        if (!reason)
            fail(ErrorKind::corrupt, "{}: cut short in its compressed data", source->name());
        fail(ErrorKind::corrupt, "{}: its compressed data is damaged ({})", source->name(), reason);
    }
};

class ZstdDecompressor final : public Decompressor {
public:
    explicit ZstdDecompressor(ByteSourcePtr source) : input_{std::move(source)} {
        if (!context_)
            throw std::bad_alloc();
    }

    std::size_t readSome(std::span<std::uint8_t> into) override {
        ZSTD_outBuffer out{into.data(), into.size(), 0};
        while (out.pos < out.size) {
            const auto unused = input_.unused();
            if (unused.empty() && betweenFrames_)
                break;
            ZSTD_inBuffer in{unused.data(), unused.size(), 0};
            const std::size_t before = out.pos;
            const std::size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
            if (ZSTD_isError(result))
                input_.refuse(ZSTD_getErrorName(result));
            input_.used += in.pos;
            betweenFrames_ = result == 0;
            if (unused.empty() && out.pos == before && !betweenFrames_)
                input_.refuse(nullptr);
        }
        return out.pos;
    }

private:
    Input input_;
    std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    bool betweenFrames_ = false;
};

} // namespace

struct GzipDecompressor::State {
    Input input;
    bool isPlain = false;
    bool ended = false;
    z_stream stream{};
};

GzipDecompressor::GzipDecompressor(ByteSourcePtr source)
    : state_(std::make_unique<State>(Input{std::move(source)})) {
    state_->isPlain = !isGzipAt(*state_->input.source, 0);
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&state_->stream, MAX_WBITS + kGzipWrapper) != Z_OK)
        throw std::bad_alloc();
}

GzipDecompressor::GzipDecompressor(const GzipDecompressor& other)
    : state_(std::make_unique<State>(other.state_->input, other.state_->isPlain, other.state_->ended)) {
    if (inflateCopy(&state_->stream, &other.state_->stream) != Z_OK)
        throw std::bad_alloc();
}

GzipDecompressor::~GzipDecompressor() {
    inflateEnd(&state_->stream);
}

std::size_t GzipDecompressor::readSome(std::span<std::uint8_t> into) {
    auto& [input, isPlain, ended, stream] = *state_;
    if (isPlain) {
        into = into.first(std::min<std::uint64_t>(into.size(), input.source->size() - input.next));
        input.source->read(std::exchange(input.next, input.next + into.size()), into);
        return into.size();
    }
    stream.next_out = into.data();
    stream.avail_out = static_cast<uInt>(into.size());
    while (stream.avail_out > 0 && !ended) {
        const auto unused = input.unused();
        stream.next_in = unused.data();
        stream.avail_in = static_cast<uInt>(unused.size());
        const int result = inflate(&stream, Z_NO_FLUSH);
        input.used += unused.size() - stream.avail_in;
        if (result == Z_STREAM_END) {
            ended = !isGzipAt(*input.source, input.next - input.piece.size() + input.used);
            inflateReset(&stream);
        } else if (result != Z_OK) {
            input.refuse(result == Z_BUF_ERROR ? nullptr : stream.msg);
        }
    }
    return into.size() - stream.avail_out;
}

std::unique_ptr<Decompressor> zstdDecompressor(ByteSourcePtr source) {
    return std::make_unique<ZstdDecompressor>(std::move(source));
}

std::optional<Bytes> fromDeflate(ByteView stream, std::size_t size) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!decompressor)
        throw std::bad_alloc();
    Bytes bytes(size);
    if (libdeflate_deflate_decompress(decompressor.get(), stream.data(), stream.size(), bytes.data(), size,
                                      nullptr) != LIBDEFLATE_SUCCESS)
        return std::nullopt;
    return bytes;
}

std::optional<Bytes> fromZstd(ByteView frame, std::size_t limit) {
    const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > limit)
        return std::nullopt;
    Bytes bytes(size);
    if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size)
        return std::nullopt;
    return bytes;
}

} // namespace stipple::inline io
