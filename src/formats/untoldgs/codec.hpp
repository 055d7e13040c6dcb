#pragma once

#include "formats/untoldgs/layout.hpp"

#include <stipple/splats.hpp>

#include <algorithm>
#include <span>

namespace stipple::inline formats::untoldgs {

/// Returns the size of a record and its SH bytes.
constexpr std::uint32_t bytesPerSplat(int shDegree) {
    return kRecordBytes + 3 * static_cast<std::uint32_t>(shCoefficientCount(shDegree));
}

/// Returns the nearest of `steps` steps from 0 to 1. NaN counts as 0.
inline std::uint32_t quantise(float fraction, float steps) {
    const float scaled = std::min(std::max(0.0F, fraction), 1.0F) * steps;
    // The sum rounds as std::lround does, without the call.
    return (static_cast<std::uint32_t>(2 * scaled) + 1) / 2;
}

/// Packs three fractions in 11, 10 and 11 bits.
std::uint32_t packTriplet(const std::array<float, 3>& fractions);
std::array<float, 3> unpackTriplet(std::uint32_t word);

/// Packs a quaternion w, x, y, z of any length, as its smallest three components.
std::uint32_t packRotation(const std::array<float, 4>& rotation);
std::array<float, 4> unpackRotation(std::uint32_t word);

/// Packs base colour and opacity, each clipped to 0..1.
std::uint32_t packColour(const Splat& splat);
void unpackColour(std::uint32_t word, Splat& splat);

/// Writes a byte for each value, in the same order. The byte is the nearest, where Untold Engine's writer
/// truncates.
void packSh(std::span<const float> values, std::uint8_t* bytes);
void unpackSh(const std::uint8_t* bytes, std::span<float> values);

/// Holds one level of one chunk.
struct Chunk {
    /// The entry lacks the fields that depend on the chunk's place in a file.
    ChunkEntry entry;

    /// The payload is the records and then the SH bytes, with no padding.
    Bytes payload;
};

/// Encodes the splats that `order` lists, within tight ranges. There must be at least one, and the degree may
/// be at most 3. The origin is ignored.
Chunk encodeChunk(const Splats& splats, std::span<const std::uint32_t> order);

/// Decodes records and their SH bytes, which are of `storedShDegree`, over the splats from `first` on. Bands
/// above the degree of `into` are skipped and those missing are left alone. Any bytes are safe.
void decodeRecords(const ChunkEntry& entry, ByteView records, ByteView sh, int storedShDegree, Splats& into,
                   std::size_t first);

} // namespace stipple::inline formats::untoldgs
