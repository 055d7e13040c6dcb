#include "formats/dot_stipple/columns.hpp"

#include "core/quantile.hpp"
#include "io/compression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace stipple::inline formats::dot_stipple {
namespace {

constexpr std::size_t kHeaderBytes = 10;

/// Shorter planes share an entropy code, since a table for each would cost more than it saves.
constexpr std::size_t kLeastPieceBytes = 1024;

/// A value is base + step * n. The planes hold each n, or its difference from the one before, zigzag-coded.
struct Column {
    explicit Column(const std::uint8_t* header)
        : base(load<float>(header)), step(load<float>(header + 4)), planes(header[8]), isDelta(header[9]) {}

    float base;
    float step;
    std::uint8_t planes;
    std::uint8_t isDelta;
};

std::uint64_t zigzag(std::int64_t n) {
    return static_cast<std::uint64_t>(n) << 1 ^ static_cast<std::uint64_t>(n >> 63);
}

} // namespace

void ColumnWriter::add(std::span<const float> values, float step, std::span<const std::int64_t> strides) {
    const float median = quantile(std::vector(values.begin(), values.end()), 0.5);
    // A base on the grid of steps keeps zero, and so SH that a splat lacks, exact.
    const auto base = static_cast<float>(std::rint(median / double{step}) * step);
    std::vector<std::int64_t> numbers(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::int64_t stride = strides.empty() ? 1 : strides[i];
        const double steps = (double{values[i]} - base) / (double{step} * static_cast<double>(stride));
        numbers[i] = stride * std::llrint(std::clamp(steps, -0x1p58, 0x1p58));
    }
    addNumbers(numbers, base, step);
}

void ColumnWriter::addWhole(std::span<const std::int64_t> numbers, float step) {
    addNumbers(numbers, 0, step);
}

void ColumnWriter::addNumbers(std::span<const std::int64_t> numbers, float base, float step) {
    std::array codes{std::vector<std::uint64_t>(numbers.size()), std::vector<std::uint64_t>(numbers.size())};
    std::array<std::uint64_t, 2> bits{};
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        bits[0] += std::bit_width(codes[0][i] = zigzag(numbers[i]));
        bits[1] += std::bit_width(codes[1][i] = zigzag(numbers[i] - (i > 0 ? numbers[i - 1] : 0)));
    }
    // Differences compress worse than their width suggests. The margin is fitted to the sizes of real
    // captures.
    const bool isDelta = 10 * bits[1] < 9 * bits[0];
    const std::vector<std::uint64_t>& chosen = codes[isDelta];
    const auto planes = static_cast<std::uint8_t>((std::bit_width(std::ranges::max(chosen)) + 7) / 8);
    for (int plane = 0; plane < planes; ++plane) {
        if (pieces_.size() == 1 || pieces_.back().size() >= kLeastPieceBytes)
            pieces_.emplace_back();
        Bytes& piece = pieces_.back();
        piece.resize(piece.size() + chosen.size());
        std::ranges::transform(chosen, piece.end() - std::ssize(chosen), [&](std::uint64_t code) {
            return static_cast<std::uint8_t>(code >> 8 * plane);
        });
    }
    appendValue(pieces_[0], base);
    appendValue(pieces_[0], step);
    pieces_[0].insert(pieces_[0].end(), {planes, static_cast<std::uint8_t>(isDelta)});
}

Bytes ColumnWriter::finish(bool isThorough) const {
    return zstdOfPieces(pieces_, isThorough);
}

std::optional<ColumnReader> ColumnReader::open(ByteView bytes, std::size_t columns, std::size_t count) {
    std::optional<Bytes> unpacked = fromZstd(bytes, columns * (kHeaderBytes + 8 * count));
    if (!unpacked || unpacked->size() < columns * kHeaderBytes)
        return std::nullopt;
    std::size_t size = columns * kHeaderBytes;
    for (std::size_t number = 0; number < columns; ++number) {
        const Column column(&(*unpacked)[number * kHeaderBytes]);
        if (!std::isfinite(column.base) || !std::isfinite(column.step) || column.planes > 8 ||
            column.isDelta > 1)
            return std::nullopt;
        size += column.planes * count;
    }
    if (size != unpacked->size())
        return std::nullopt;
    ColumnReader reader;
    reader.unpacked_ = std::move(*unpacked);
    reader.nextPlane_ = columns * kHeaderBytes;
    return reader;
}

template <typename Value>
void ColumnReader::readAs(std::span<Value> values) {
    const Column column(&unpacked_[nextHeader_]);
    const std::uint8_t* const planes = unpacked_.data() + nextPlane_;
    nextHeader_ += kHeaderBytes;
    nextPlane_ += column.planes * values.size();
    std::uint64_t last = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        std::uint64_t code = 0;
        for (std::size_t plane = 0; plane < column.planes; ++plane)
            code |= std::uint64_t{planes[plane * values.size() + i]} << 8 * plane;
        last = (code >> 1 ^ -(code & 1)) + (column.isDelta != 0 ? last : 0);
        const double value =
            column.base + double{column.step} * static_cast<double>(static_cast<std::int64_t>(last));
        values[i] = static_cast<Value>(std::clamp(value, -1e15, 1e15));
    }
}

void ColumnReader::read(std::span<float> values) {
    readAs(values);
}

void ColumnReader::read(std::span<double> values) {
    readAs(values);
}

} // namespace stipple::inline formats::dot_stipple
