// The .splatv of splaTV stores Spacetime Gaussians (Li et al., 2024) as the texture that its viewer draws
// from.

#include "formats/splat/splatv.hpp"

#include "core/fail.hpp"
#include "core/rounded.hpp"
#include "formats/json.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"
#include "formats/unit_clock.hpp"

#include <glm/gtc/packing.hpp>

namespace stipple::inline formats {
namespace {

constexpr std::uint32_t kMagic = 0x674B;
constexpr std::uint64_t kJsonOffset = 8;

/// A row of the texture holds this many records, and the last row is filled up with zeros.
constexpr std::uint64_t kRowRecords = 1024;

using Half = std::uint16_t;

struct MovingRecord {
    std::array<float, 3> position;
    std::array<Half, 4> rotation;
    std::array<Half, 4> scale; ///< The last is spare.
    std::array<std::uint8_t, 4> rgba;
    std::array<Half, 3> velocity;
    std::array<Half, 3> acceleration;
    std::array<Half, 4> jerk; ///< The last is spare.
    std::array<Half, 4> spin;
    Half time;
    Half width; ///< The splat fades as exp(-(d / width)^2).
};
static_assert(sizeof(MovingRecord) == 64);

bool isBlank(const MovingRecord& record) {
    return isAllZeros(asBytes(std::span(&record, 1)));
}

template <std::size_t N>
std::array<float, N> widened(std::span<const Half> halves) {
    std::array<float, N> values{};
    for (std::size_t i = 0; i < N; ++i)
        values[i] = glm::unpackHalf1x16(halves[i]);
    return values;
}

Splat splatOf(const MovingRecord& record) {
    if (isBlank(record))
        return kBlankSplat;
    Splat splat{.position = record.position,
                .logScale = widened<3>(record.scale),
                .rotation = widened<4>(record.rotation),
                .opacity = unitFromByte(record.rgba[3])};
    for (int i = 0; i < 3; ++i) {
        splat.logScale[i] = rounded::log(splat.logScale[i]);
        splat.dc[i] = dcFromColour(unitFromByte(record.rgba[i]));
    }
    return splat;
}

Motion motionOf(const MovingRecord& record) {
    return {.time = glm::unpackHalf1x16(record.time),
            .fade = glm::unpackHalf1x16(record.width) / std::numbers::sqrt2_v<float>,
            .velocity = widened<3>(record.velocity),
            .acceleration = widened<3>(record.acceleration),
            .jerk = widened<3>(record.jerk),
            .spin = widened<4>(record.spin)};
}

std::vector<MovingRecord> readRecords(const ByteSource& payload, std::uint64_t first, std::uint64_t count) {
    std::vector<MovingRecord> records(count);
    payload.read(first * sizeof(MovingRecord), asWritableBytes(records));
    return records;
}

/// Returns the bytes of the records. One converter leaves out the padding, so they may end within the last
/// row.
ByteSourcePtr payloadOf(const ByteSourcePtr& source) {
    const std::uint64_t jsonBytes = load<std::uint32_t>(source->read(sizeof kMagic, 4).data());
    source->requireRange(kJsonOffset, jsonBytes);
    const Json payloads = Json::parse(*sliceOf(source, kJsonOffset, jsonBytes));
    std::uint64_t offset = kJsonOffset + jsonBytes;
    for (const Json& payload : payloads.items()) {
        const std::uint64_t size = payload["size"].count();
        if (payload["type"].text() != "splat") {
            source->requireRange(offset, size);
            offset += size;
            continue;
        }
        if (size % sizeof(MovingRecord) != 0)
            payload["size"].refuse("is not a whole number of records of 64 bytes");
        const std::uint64_t present = std::min(size, source->size() - offset);
        if (present % sizeof(MovingRecord) != 0 || size - present >= kRowRecords * sizeof(MovingRecord))
            fail(ErrorKind::corrupt, "{}: cut short: its splats take {} bytes, but there are only {}",
                 source->name(), size, present);
        return sliceOf(source, offset, present);
    }
    payloads.refuse(R"(lists no payload of the type "splat")");
}

/// Blank records before the last row are not padding, and are left for cleaned() to report.
std::uint64_t countWithoutPadding(const ByteSource& payload) {
    const std::uint64_t stored = payload.size() / sizeof(MovingRecord);
    const std::uint64_t first = stored - std::min(stored, kRowRecords);
    std::vector<MovingRecord> last = readRecords(payload, first, stored - first);
    while (!last.empty() && isBlank(last.back()))
        last.pop_back();
    return first + last.size();
}

/// Every record has room for curves, but converted sequences leave it empty. In a trained clip the search
/// ends at the first row.
bool hasCurves(const ByteSource& payload, std::uint64_t count, const Job& job) {
    std::vector<Motion> motions;
    for (std::uint64_t first = 0; first < count; first += motions.size()) {
        job.throwIfCancelled();
        const std::uint64_t step = std::min(count - first, first == 0 ? kRowRecords : kBatchSize);
        motions.clear();
        std::ranges::transform(readRecords(payload, first, step), std::back_inserter(motions), motionOf);
        if (termsOf(motions).curves)
            return true;
    }
    return false;
}

class SplatvReader final : public ParallelReader {
public:
    SplatvReader(const ByteSourcePtr& source, const ReadOptions& options, const Job& job)
        : payload_(payloadOf(source)), seconds_(secondsOfUnitClock(source->name(), options, job)) {
        header_.maxCount = countWithoutPadding(*payload_);
        header_.capture.clip = Clip{.duration = seconds_};
        header_.capture.motionTerms.curves = options.time || hasCurves(*payload_, header_.maxCount, job);
    }

private:
    void decode(const SplatBlock& block) const override {
        const std::vector<MovingRecord> records = readRecords(*payload_, block.first, block.items.size());
        for (std::size_t i = 0; i < records.size(); ++i) {
            block.items[i] = splatOf(records[i]);
            block.motions[i] = motionOf(records[i]);
            retime(block.motions[i], seconds_, 0);
        }
    }

    ByteSourcePtr payload_;
    double seconds_;
};

} // namespace

bool looksLikeSplatv(ByteView head) {
    return head.size() >= sizeof kMagic && load<std::uint32_t>(head.data()) == kMagic;
}

std::unique_ptr<SplatReader> openSplatv(const ByteSourcePtr& source, const ReadOptions& options,
                                        const Job& job) {
    return std::make_unique<SplatvReader>(source, options, job);
}

} // namespace stipple::inline formats
