#include "cook/packing.hpp"

#include "formats/quantise.hpp"
#include "formats/untoldgs/codec.hpp"

#include <hwy/cache_control.h>

#include <numeric>

namespace stipple::inline cooking {
namespace {

constexpr std::size_t kPrefetchDistance = 8;

struct ShortSplat {
    std::array<float, 3> position;
    std::uint32_t rotation;  ///< It is packed as in the file.
    std::uint64_t logScales; ///< 21 bits each.
    std::array<std::uint16_t, 4> colourAndOpacity;
};

static_assert(sizeof(ShortSplat) == 32 && offsetof(Splat, position) == 0);

/// In this fixed-point code, `zero` stands for 0. Values beyond the codes are clamped.
struct FixedPoint {
    double stepsPerUnit;
    double zero;
    double maxCode;

    std::uint32_t encode(float value) const {
        return static_cast<std::uint32_t>(std::clamp(value * stepsPerUnit + zero + 0.5, 0.0, maxCode));
    }

    float decode(std::uint64_t code) const {
        return static_cast<float>((static_cast<double>(code) - zero) * (1 / stepsPerUnit));
    }
};

constexpr std::uint64_t kScaleMask = (1 << 21) - 1;
constexpr FixedPoint kLogScale{1 << 14, 1 << 20, kScaleMask};

// With an odd number of steps to each of the file's, rounding twice comes to the same as rounding once.
constexpr FixedPoint kColour{255 * 17, 1 << 14, 65535};
constexpr FixedPoint kOpacity{255 * 7, 0, 65535};

ShortSplat shorten(const Splat& splat) {
    ShortSplat packed{splat.position, untoldgs::packRotation(splat.rotation)};
    for (int i = 0; i < 3; ++i) {
        packed.logScales |= std::uint64_t{kLogScale.encode(splat.logScale[i])} << 21 * i;
        packed.colourAndOpacity[i] = static_cast<std::uint16_t>(kColour.encode(colourFromDc(splat.dc[i])));
    }
    packed.colourAndOpacity[3] = static_cast<std::uint16_t>(kOpacity.encode(splat.opacity));
    return packed;
}

Splat widen(const ShortSplat& packed) {
    Splat splat{.position = packed.position,
                .rotation = untoldgs::unpackRotation(packed.rotation),
                .opacity = kOpacity.decode(packed.colourAndOpacity[3])};
    for (int i = 0; i < 3; ++i) {
        splat.logScale[i] = kLogScale.decode(packed.logScales >> 21 * i & kScaleMask);
        splat.dc[i] = dcFromColour(kColour.decode(packed.colourAndOpacity[i]));
    }
    return splat;
}

} // namespace

Packing::Packing(const StreamHeader& header, Precision precision)
    : precision_(precision), blank_{.shDegree = header.shDegree,
                                    .model = header.capture.model,
                                    .origin = header.capture.origin,
                                    .clip = header.capture.clip},
      recordBytes_(precision == Precision::exact ? splatBytes() : sizeof(ShortSplat) + blank_.shStride()) {}

void Packing::pack(const Splats& splats, std::size_t first, std::span<std::uint8_t> records) const {
    for (std::size_t i = 0; i < records.size() / recordBytes_; ++i) {
        std::uint8_t* record = &records[i * recordBytes_];
        const Splat& splat = splats.items[first + i];
        const std::span<const float> sh = splats.shOf(first + i);
        if (precision_ == Precision::exact) {
            store(record, splat);
            std::ranges::copy(asBytes(sh), record + sizeof(Splat));
            if (blank_.clip)
                store(record + recordBytes_ - sizeof(Motion), splats.motions[first + i]);
        } else {
            store(record, shorten(splat));
            untoldgs::packSh(sh, record + sizeof(ShortSplat));
        }
    }
}

Splats Packing::unpack(ByteView records, std::span<const std::uint32_t> indices) const {
    Splats splats = blank_;
    splats.resize(indices.size());
    for (std::size_t i = 0; i < indices.size(); ++i) {
        // A block is larger than the cache, and a chunk's records lie all over it.
        const std::uint8_t* ahead =
            &records[indices[std::min(i + kPrefetchDistance, indices.size() - 1)] * recordBytes_];
        hwy::Prefetch(ahead);
        hwy::Prefetch(ahead + recordBytes_ - 1);
        const ByteView record = records.subspan(indices[i] * recordBytes_, recordBytes_);
        if (precision_ == Precision::exact) {
            splats.items[i] = load<Splat>(record.data());
            std::ranges::copy(record.subspan(sizeof(Splat), splats.shOf(i).size_bytes()),
                              asWritableBytes(splats.shOf(i)).begin());
            if (splats.clip)
                splats.motions[i] = load<Motion>(record.last(sizeof(Motion)).data());
        } else {
            splats.items[i] = widen(load<ShortSplat>(record.data()));
            untoldgs::unpackSh(record.data() + sizeof(ShortSplat), splats.shOf(i));
        }
    }
    return splats;
}

Splats Packing::unpack(ByteView records) const {
    std::vector<std::uint32_t> all(records.size() / recordBytes_);
    std::iota(all.begin(), all.end(), 0);
    return unpack(records, all);
}

std::vector<IndexedPoint> Packing::pointsOf(ByteView records) const {
    std::vector<IndexedPoint> points(records.size() / recordBytes_);
    for (std::uint32_t i = 0; i < points.size(); ++i)
        points[i] = {positionOf(&records[i * recordBytes_]), i};
    return points;
}

} // namespace stipple::inline cooking
