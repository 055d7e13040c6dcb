#include "formats/splat/ksplat.hpp"

#include "core/fail.hpp"
#include "core/rounded.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"

#include <glm/gtc/packing.hpp>

#include <utility>

namespace stipple::inline formats {
namespace {

constexpr std::uint64_t kHeaderBytes = 4096;
constexpr std::uint64_t kSectionHeaderBytes = 1024;

struct FileHeader {
    std::uint8_t major, minor;
    std::uint32_t maxSections, sections;
    std::uint32_t capacity, count;
    std::uint16_t compression;
    std::array<float, 3> sceneCentre;
    float shMin, shMax;
};
static_assert(sizeof(FileHeader) == 44);

struct SectionHeader {
    std::uint32_t count, capacity;
    std::uint32_t bucketCapacity, buckets;
    float bucketEdge;
    std::uint16_t bucketBytes;
    std::uint32_t range;
    std::uint32_t dataBytes;
    std::uint32_t fullBuckets, partialBuckets;
    std::uint16_t shDegree;
};
static_assert(sizeof(SectionHeader) == 44);

/// A section's data is the lengths of partial buckets, bucket centres, then records. This says where they
/// lie.
struct Section {
    FileHeader file;
    SectionHeader header;
    std::uint64_t offset;

    std::size_t realBytes() const { return file.compression == 0 ? 4 : 2; }
    std::size_t shBytes() const { return 4 >> file.compression; }
    std::size_t recordBytes() const {
        return 10 * realBytes() + 4 + 3 * shCoefficientCount(header.shDegree) * shBytes();
    }
    std::uint64_t centresOffset() const { return offset + std::uint64_t{4} * header.partialBuckets; }
    std::uint64_t recordsOffset() const {
        return centresOffset() + std::uint64_t{header.bucketBytes} * header.buckets;
    }
    std::uint64_t end() const { return recordsOffset() + header.capacity * recordBytes(); }
};

class SectionReader final : public ParallelReader {
public:
    SectionReader(ByteSourcePtr source, const Section& section, const StreamHeader& header)
        : ParallelReader(header), source_(std::move(source)), section_(section) {
        if (section.file.compression > 0)
            readBuckets();
    }

private:
    void readBuckets() {
        const SectionHeader& section = section_.header;
        if (section.bucketBytes != sizeof centres_[0] ||
            section.buckets < std::uint64_t{section.fullBuckets} + section.partialBuckets)
            fail(ErrorKind::corrupt, "{}: the section at offset {} has too few buckets", source_->name(),
                 section_.offset);
        std::vector<std::uint32_t> partialLengths(section.partialBuckets);
        source_->read(section_.offset, asWritableBytes(partialLengths));
        centres_.resize(section.buckets);
        source_->read(section_.centresOffset(), asWritableBytes(centres_));

        std::uint64_t end = 0;
        for (std::uint32_t bucket = 0; bucket < section.fullBuckets; ++bucket)
            bucketEnds_.push_back(end += section.bucketCapacity);
        for (const std::uint32_t length : partialLengths)
            bucketEnds_.push_back(end += length);
        if (end < section.count)
            fail(ErrorKind::corrupt, "{}: the buckets at offset {} hold {} of the section's {} splats",
                 source_->name(), section_.offset, end, section.count);
    }

    /// Reads a float, a half or a quantised SH value, and steps past it.
    float take(const std::uint8_t*& from, std::size_t size) const {
        const std::uint8_t* value = std::exchange(from, from + size);
        if (size == 1)
            return std::lerp(section_.file.shMin, section_.file.shMax, unitFromByte(*value));
        return size == 4 ? load<float>(value) : glm::unpackHalf1x16(load<std::uint16_t>(value));
    }

    std::array<float, 3> position(const std::uint8_t* record, std::uint64_t index) const {
        if (section_.file.compression == 0)
            return load<std::array<float, 3>>(record);
        auto position = centres_[std::ranges::upper_bound(bucketEnds_, index) - bucketEnds_.begin()];
        const double range = section_.header.range;
        for (int axis = 0; axis < 3; ++axis)
            position[axis] += static_cast<float>((load<std::uint16_t>(record + 2 * axis) - range) *
                                                 section_.header.bucketEdge / (2 * range));
        return position;
    }

    void decode(const SplatBlock& block) const override {
        const std::size_t stride = section_.recordBytes();
        const Bytes records =
            source_->read(section_.recordsOffset() + block.first * stride, block.items.size() * stride);
        for (std::size_t i = 0; i < block.items.size(); ++i) {
            Splat& splat = block.items[i];
            const std::uint8_t* next = &records[i * stride];
            splat.position = position(next, block.first + i);
            next += 3 * section_.realBytes();
            for (float& logScale : splat.logScale)
                logScale = rounded::log(take(next, section_.realBytes()));
            for (float& component : splat.rotation)
                component = take(next, section_.realBytes());
            for (float& dc : splat.dc)
                dc = dcFromColour(unitFromByte(*next++));
            splat.opacity = unitFromByte(*next++);
            for (int band = 1; band <= header_.shDegree; ++band)
                for (std::size_t channel = 0; channel < 3; ++channel)
                    for (std::size_t k = shCoefficientCount(band - 1); k < shCoefficientCount(band); ++k)
                        block.shOf(i)[3 * k + channel] = take(next, section_.shBytes());
        }
    }

    ByteSourcePtr source_;
    Section section_;
    std::vector<std::array<float, 3>> centres_;
    std::vector<std::uint64_t> bucketEnds_;
};

} // namespace

bool looksLikeKsplat(ByteView head) {
    if (head.size() < sizeof(FileHeader))
        return false;
    const auto file = load<FileHeader>(head.data());
    return file.major == 0 && file.minor >= 1 && load<std::uint16_t>(&head[2]) == 0 &&
           file.compression <= 2 && file.maxSections >= 1 && file.maxSections <= UINT16_MAX &&
           file.sections <= file.maxSections && (file.count <= file.capacity || file.capacity == 0);
}

std::unique_ptr<SplatReader> openKsplat(const ByteSourcePtr& source, const ReadOptions& options,
                                        const Job& job) {
    auto file = load<FileHeader>(source->read(0, kHeaderBytes).data());
    file.shMin = file.shMin == 0 ? -1.5F : file.shMin;
    file.shMax = file.shMax == 0 ? 1.5F : file.shMax;

    std::vector<StreamPart> parts;
    std::uint64_t offset = kHeaderBytes + file.maxSections * kSectionHeaderBytes;
    for (std::uint32_t index = 0; index < file.maxSections; ++index) {
        const Bytes bytes = source->read(kHeaderBytes + index * kSectionHeaderBytes, kSectionHeaderBytes);
        Section section{file, load<SectionHeader>(bytes.data()), offset};
        section.header.range = section.header.range == 0 ? 32767 : section.header.range;
        if (section.header.shDegree > 3 || section.header.count > section.header.capacity)
            fail(ErrorKind::corrupt, "{}: section {} claims {} splats of SH degree {}, with room for {}",
                 source->name(), index, section.header.count, section.header.shDegree,
                 section.header.capacity);
        source->requireRange(offset, section.end() - offset);
        offset = section.end();
        const StreamHeader header{section.header.count,
                                  std::min<int>(section.header.shDegree, options.maxShDegree)};
        parts.push_back({header, [=] { return std::make_unique<SectionReader>(source, section, header); }});
    }
    return concatenated(std::move(parts), job);
}

} // namespace stipple::inline formats
