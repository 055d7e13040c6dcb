#pragma once

#include "core/indexed_point.hpp"
#include "formats/splat_reader.hpp"
#include "io/bytes.hpp"

namespace stipple::inline cooking {

enum class Precision {
    exact,    ///< 56 bytes, 4 for each SH value, and the motion of a clip's splat.
    untoldgs, ///< 32 bytes, and 1 for each SH value: all that a .untoldgs file can show, and colour to spare.
};

/// Waiting splats are packed as records of one size, each starting with its exact position.
class Packing {
public:
    Packing(const StreamHeader& header, Precision precision);

    std::size_t recordBytes() const { return recordBytes_; }

    /// Returns the bytes that a splat takes once it is unpacked.
    std::size_t splatBytes() const {
        return sizeof(Splat) + sizeof(float) * blank_.shStride() + (blank_.clip ? sizeof(Motion) : 0);
    }

    static std::array<float, 3> positionOf(const std::uint8_t* record) {
        return load<std::array<float, 3>>(record);
    }

    /// Packs as many splats, from `first` on, as fill `records`.
    void pack(const Splats& splats, std::size_t first, std::span<std::uint8_t> records) const;

    /// Returns the records at `indices`, in that order.
    Splats unpack(ByteView records, std::span<const std::uint32_t> indices) const;
    Splats unpack(ByteView records) const;

    /// Returns each record's position and number.
    std::vector<IndexedPoint> pointsOf(ByteView records) const;

private:
    Precision precision_;
    Splats blank_;
    std::size_t recordBytes_;
};

} // namespace stipple::inline cooking
