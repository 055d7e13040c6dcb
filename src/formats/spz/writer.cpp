#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/sample.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/codec.hpp"
#include "formats/spz/spz.hpp"
#include "io/compression.hpp"

#include <deque>

namespace stipple::inline formats {
namespace {

using namespace spz;

constexpr int kUsualFractionBits = 12;
constexpr int kMostFractionBits = 24;
constexpr float kMaxFixed = (1 << 23) - 1;

/// Band 1 gets five bits and the higher bands four, as the format's authors chose.
constexpr int kBand1Step = 8;
constexpr int kHigherBandStep = 16;

/// The result is negative if not even whole numbers reach so far.
int mostFractionBits(double reach) {
    int bits = kMostFractionBits;
    while (bits >= 0 && std::ldexp(reach, bits) > kMaxFixed)
        --bits;
    return bits;
}

void packSplat(const Splat& splat, std::span<const float> sh,
               const std::array<std::uint8_t*, kArrayCount>& to) {
    store(to[kPositions], splat.position);
    *to[kAlphas] = roundToByte(255 * splat.opacity);
    std::ranges::transform(splat.dc, to[kColours], packDc);
    std::ranges::transform(splat.logScale, to[kScales], packLogScale);
    store(to[kRotations], packRotation(splat.rotation));
    const std::size_t band1 = std::min(sh.size(), 3 * shCoefficientCount(1));
    std::ranges::transform(sh.first(band1), to[kSh], [](float value) { return packSh(value, kBand1Step); });
    std::ranges::transform(sh.subspan(band1), to[kSh] + band1,
                           [](float value) { return packSh(value, kHigherBandStep); });
}

/// Each array is compressed apart from the others, so they wait on disk until the last splat has come.
class SpzWriter {
public:
    SpzWriter(TempFile& file, const StreamHeader& stream, int version, SpzFrame frame)
        : file_(file), frame_{.frame = numberOf(frame)}, floatPositions_(file.name()) {
        header_.version = version;
        header_.shDegree = static_cast<std::uint8_t>(stream.shDegree);
        header_.flags = (frame == SpzFrame::rub ? 0 : kHasExtensions) |
                        (stream.capture.model == SplatModel::antialiased ? kAntialiased : 0);
        while (arrays_.size() < (stream.shDegree > 0 ? kArrayCount : kSh))
            arrays_.emplace_back(file.name());
    }

    void add(Splats& batch) {
        header_.count += static_cast<std::uint32_t>(batch.size());
        // Both frames that can be written are their own inverses.
        bakeTransform(batch, toPlyAxes(frame_.frame));
        sample_.add(batch.items);
        for (const Splat& splat : batch.items)
            for (const float coordinate : splat.position)
                reach_ = std::max(reach_, std::abs(coordinate));

        auto sizes = bytesPerSplat(header_);
        sizes[kPositions] = sizeof(Splat::position);
        for (std::size_t array = 0; array < kArrayCount; ++array)
            bytes_[array].resize(batch.size() * sizes[array]);
        parallelBlocks(batch.size(), 2048, [&](std::size_t begin, std::size_t end) {
            std::array<std::uint8_t*, kArrayCount> to{};
            for (std::size_t i = begin; i < end; ++i) {
                for (std::size_t array = 0; array < kArrayCount; ++array)
                    to[array] = bytes_[array].data() + i * sizes[array];
                packSplat(batch.items[i], batch.shOf(i), to);
            }
        });
        parallelTasks(arrays_.size(), [&](std::size_t array) {
            (array == kPositions ? floatPositions_ : arrays_[array]).append(bytes_[array]);
        });
    }

    void finish(const Job& job) {
        chooseFractionBits(job);
        if (header_.version == 4)
            finishVersion4(job);
        else
            finishGzipped(job);
    }

private:
    ByteView extensions() const {
        return asBytes(std::span(&frame_, header_.flags & kHasExtensions ? 1 : 0));
    }

    void chooseFractionBits(const Job& job) {
        const int most = mostFractionBits(reach_);
        int bits = std::min(kUsualFractionBits, most);
        const auto stepAt = [&](const std::array<float, 3>&) { return std::ldexp(1.0, -bits); };
        while (bits < most && RoundingError(sample_, stepAt).mean() > RoundingError::kNoticeable)
            ++bits;
        if (bits < 0)
            fail(ErrorKind::limit,
                 "{}: a splat lies {} from the origin along an axis, and SPZ reaches only {}; use "
                 "--translate or --crop",
                 file_.name(), reach_, kMaxFixed);
        if (bits < kUsualFractionBits)
            job.warn(fmt::format(
                "a splat lies {} from the origin, so SPZ positions are rounded to steps of {:.2g}; "
                "--translate or --crop to within 2048 gives steps of 0.00024",
                reach_, std::ldexp(1.0, -bits)));
        header_.fractionBits = static_cast<std::uint8_t>(bits);
    }

    void appendFixedPositions() {
        const float scale = std::ldexp(1.0F, header_.fractionBits);
        std::vector<float> floats;
        Bytes fixed;
        for (std::uint64_t first = 0; first < header_.count; first += kBatchSize) {
            floats.resize(3 * std::min<std::uint64_t>(kBatchSize, header_.count - first));
            floatPositions_.read(first * sizeof(Splat::position), asWritableBytes(floats));
            fixed.resize(3 * floats.size());
            for (std::size_t i = 0; i < floats.size(); ++i) {
                const auto value = static_cast<std::int32_t>(std::lrint(floats[i] * scale));
                std::memcpy(&fixed[3 * i], &value, 3);
            }
            arrays_[kPositions].append(fixed);
        }
    }

    void finishGzipped(const Job& job) {
        arrays_.front().append(asBytes(std::array{header_}));
        appendFixedPositions();
        arrays_.back().append(extensions());
        std::vector<const TempFile*> parts;
        for (const TempFile& array : arrays_)
            parts.push_back(&array);
        appendGzip(file_, parts, job);
    }

    void finishVersion4(const Job& job) {
        appendFixedPositions();
        header_.streamCount = static_cast<std::uint8_t>(arrays_.size());
        Bytes head;
        appendValue(head, header_);
        appendValue(head, TablePointer{static_cast<std::uint32_t>(sizeof(Header) + sizeof(TablePointer) +
                                                                  extensions().size())});
        std::ranges::copy(extensions(), std::back_inserter(head));
        file_.append(Bytes(head.size() + arrays_.size() * sizeof(TableEntry)));

        double total = 0;
        for (const TempFile& array : arrays_)
            total += static_cast<double>(array.size());
        double done = 0;
        for (const TempFile& array : arrays_) {
            const std::uint64_t start = file_.size();
            const double share = static_cast<double>(array.size()) / std::max(total, 1.0);
            const bool isSh = header_.shDegree > 0 && &array == &arrays_.back();
            appendZstd(file_, array, isSh ? 6 : 5, job.part(done, done + share));
            appendValue(head, TableEntry{file_.size() - start, array.size()});
            done += share;
        }
        file_.write(0, head);
    }

    TempFile& file_;
    Header header_;
    FrameRecord frame_;
    float reach_ = 0;
    SplatSample sample_;
    TempFile floatPositions_;
    std::deque<TempFile> arrays_;
    std::array<Bytes, kArrayCount> bytes_;
};

} // namespace

double finestSpzStep(const Bounds& bounds, const std::array<float, 3>& /*position*/) {
    return std::ldexp(
        1.0, -mostFractionBits(std::max(-std::ranges::min(bounds.min), std::ranges::max(bounds.max))));
}

void writeSpz(SplatReader& reader, TempFile& file, int version, SpzFrame frame, const Job& job) {
    SpzWriter writer(file, reader.header(), version, frame);
    forEachBatch(reader, job.part(0, 0.4), [&](Splats& batch) { writer.add(batch); });
    writer.finish(job.part(0.4, 1, "compress"));
}

} // namespace stipple::inline formats
