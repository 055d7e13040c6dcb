// Every formula is evaluated in floats and in Untold Engine's order, so that equal chunks get equal bytes.

#include "formats/untoldgs/codec.hpp"

#include "formats/quantise.hpp"
#include "io/crc32.hpp"

#include <bit>
#include <cmath>
#include <numbers>

namespace stipple::inline formats::untoldgs {
namespace {

constexpr float kSqrt2 = std::numbers::sqrt2_v<float>;

/// The log of the smallest normal float stands for a flat axis.
constexpr float kLeastLogScale = -126 * std::numbers::ln2_v<float>;

struct Record {
    std::uint32_t position, rotation, scale, colour;
};

static_assert(sizeof(Record) == kRecordBytes);

using ShBytes = std::array<std::uint8_t, 3 * shCoefficientCount(kMaxDegree)>;

float fractionOf(float value, float low, float high) {
    return high > low ? (value - low) / (high - low) : 0;
}

Record packRecord(const Splat& splat, const ChunkEntry& entry) {
    std::array<float, 3> position{};
    std::array<float, 3> scale{};
    for (int axis = 0; axis < 3; ++axis) {
        position[axis] = fractionOf(splat.position[axis], entry.box.min[axis], entry.box.max[axis]);
        scale[axis] = fractionOf(splat.logScale[axis], entry.logScaleMin, entry.logScaleMax);
    }
    return {packTriplet(position), packRotation(splat.rotation), packTriplet(scale), packColour(splat)};
}

Splat unpackRecord(const Record& record, const ChunkEntry& entry) {
    Splat splat;
    const std::array<float, 3> position = unpackTriplet(record.position);
    const std::array<float, 3> scale = unpackTriplet(record.scale);
    const auto& [low, high] = entry.box;
    for (int axis = 0; axis < 3; ++axis) {
        splat.position[axis] = low[axis] + position[axis] * (high[axis] - low[axis]);
        splat.logScale[axis] = entry.logScaleMin + scale[axis] * (entry.logScaleMax - entry.logScaleMin);
    }
    splat.rotation = unpackRotation(record.rotation);
    unpackColour(record.colour, splat);
    return splat;
}

ChunkEntry tightRanges(const Splats& splats, std::span<const std::uint32_t> order) {
    ChunkEntry entry{.box = Box::empty(),
                     .logScaleMin = std::numeric_limits<float>::infinity(),
                     .logScaleMax = kLeastLogScale};
    for (const std::uint32_t index : order) {
        const Splat& splat = splats.items[index];
        entry.box.include({splat.position, splat.position});
        for (const float logScale : splat.logScale) {
            entry.logScaleMin = std::min(entry.logScaleMin, logScale);
            entry.logScaleMax = std::max(entry.logScaleMax, logScale);
        }
    }
    entry.logScaleMin = std::max(entry.logScaleMin, kLeastLogScale);
    return entry;
}

} // namespace

std::uint32_t packTriplet(const std::array<float, 3>& fractions) {
    const auto [x, y, z] = fractions;
    return quantise(x, 2047) << 21 | quantise(y, 1023) << 11 | quantise(z, 2047);
}

std::array<float, 3> unpackTriplet(std::uint32_t word) {
    return {static_cast<float>(word >> 21) / 2047, static_cast<float>(word >> 11 & 1023) / 1023,
            static_cast<float>(word & 2047) / 2047};
}

// The file numbers a quaternion's components x, y, z, w.

std::uint32_t packRotation(const std::array<float, 4>& rotation) {
    const auto [w, x, y, z] = rotation;
    const float length = std::sqrt(x * x + y * y + z * z + w * w);
    std::array<float, 4> unit{0, 0, 0, 1};
    if (length > 0)
        unit = {x / length, y / length, z / length, w / length};
    const SmallestThree three = SmallestThree::of(unit);
    std::uint32_t word = three.dropped;
    for (const float value : three.kept)
        word = word << 10 | quantise(value / kSqrt2 + 0.5F, 1023);
    return word;
}

std::array<float, 4> unpackRotation(std::uint32_t word) {
    SmallestThree three{.dropped = word >> 30};
    for (int i = 0; i < 3; ++i)
        three.kept[i] = (static_cast<float>(word >> (20 - 10 * i) & 1023) / 1023 - 0.5F) * kSqrt2;
    const auto [x, y, z, w] = three.whole();
    return {w, x, y, z};
}

std::uint32_t packColour(const Splat& splat) {
    std::uint32_t word = 0;
    for (const float dc : splat.dc)
        word = word << 8 | quantise(colourFromDc(dc), 255);
    return word << 8 | quantise(splat.opacity, 255);
}

void unpackColour(std::uint32_t word, Splat& splat) {
    for (int channel = 0; channel < 3; ++channel)
        splat.dc[channel] = dcFromColour(unitFromByte(word >> (24 - 8 * channel) & 255));
    splat.opacity = unitFromByte(word & 255);
}

void packSh(std::span<const float> values, std::uint8_t* bytes) {
    // Floats near this are whole numbers, and their bits count up by one. Rounding and clamping by way of
    // those bits compiles to vector code, which comparing floats does not.
    constexpr float kWhole = 0x1.8p23F;
    constexpr auto kZero = std::bit_cast<std::int32_t>(kWhole);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const auto bits = std::bit_cast<std::int32_t>(128 * values[i] + (kWhole + 128));
        bytes[i] = static_cast<std::uint8_t>(std::clamp(bits, kZero, kZero + 255));
    }
}

void unpackSh(const std::uint8_t* bytes, std::span<float> values) {
    for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<float>(bytes[i] - 128) / 128;
}

// The file keeps a splat's SH channel by channel, and Splats coefficient by coefficient.

Chunk encodeChunk(const Splats& splats, std::span<const std::uint32_t> order) {
    Chunk chunk{tightRanges(splats, order), Bytes(order.size() * bytesPerSplat(splats.shDegree))};
    chunk.entry.splatCount = static_cast<std::uint32_t>(order.size());
    chunk.entry.coreBytes = kRecordBytes * chunk.entry.splatCount;
    const std::size_t coefficients = shCoefficientCount(splats.shDegree);
    for (std::size_t i = 0; i < order.size(); ++i) {
        store(&chunk.payload[i * kRecordBytes], packRecord(splats.items[order[i]], chunk.entry));
        ShBytes from{};
        packSh(splats.shOf(order[i]), from.data());
        std::uint8_t* to = chunk.payload.data() + chunk.entry.coreBytes + i * 3 * coefficients;
        for (std::size_t k = 0; k < coefficients; ++k)
            for (std::size_t channel = 0; channel < 3; ++channel)
                to[channel * coefficients + k] = from[3 * k + channel];
    }
    chunk.entry.crc = crc32Of(chunk.payload);
    return chunk;
}

void decodeRecords(const ChunkEntry& entry, ByteView records, ByteView sh, int storedShDegree, Splats& into,
                   std::size_t first) {
    const std::size_t stored = shCoefficientCount(storedShDegree);
    const std::size_t wanted = std::min(stored, shCoefficientCount(into.shDegree));
    for (std::size_t i = 0; i < records.size() / kRecordBytes; ++i) {
        into.items[first + i] = unpackRecord(load<Record>(&records[i * kRecordBytes]), entry);
        ShBytes bytes{};
        for (std::size_t k = 0; k < wanted; ++k)
            for (std::size_t channel = 0; channel < 3; ++channel)
                bytes[3 * k + channel] = sh[(3 * i + channel) * stored + k];
        unpackSh(bytes.data(), into.shOf(first + i).first(3 * wanted));
    }
}

} // namespace stipple::inline formats::untoldgs
