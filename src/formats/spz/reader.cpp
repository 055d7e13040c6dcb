#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/codec.hpp"
#include "formats/spz/spz.hpp"
#include "io/compression.hpp"

#include <glm/gtc/packing.hpp>

#include <numeric>

namespace stipple::inline formats {
namespace {

using namespace spz;

constexpr std::size_t kMaxExtensionBytes = 1 << 20;

/// This opacity marks an inner node of a tree of levels, between decoding and leaving it out.
constexpr float kParent = -1;

/// Holds an opened file, so that each array can be unpacked alongside the others.
struct Arrays {
    Header header;
    std::array<std::unique_ptr<Decompressor>, kArrayCount> streams;
    Bytes extensions;

    /// A tree of levels has each splat's count of children here, and the number of splats that have none.
    std::unique_ptr<Decompressor> childCounts;
    std::uint64_t leaves = 0;
};

void checkHeader(const Header& header, std::uint32_t firstVersion, std::uint32_t lastVersion,
                 const std::string& name) {
    if (header.magic != kMagic)
        fail(ErrorKind::unsupported, "{}: is gzip, but not SPZ; unpack it first", name);
    if (header.version < firstVersion || header.version > lastVersion)
        fail(ErrorKind::unsupported, "{}: is SPZ version {}; versions 1 to 3 (in gzip) and 4 can be read",
             name, header.version);
    if (header.count > kMaxCount || header.shDegree > kMaxShDegree || header.fractionBits > 31)
        fail(ErrorKind::corrupt, "{}: its header claims {} splats of SH degree {} with {} fraction bits",
             name, header.count, header.shDegree, header.fractionBits);
}

void unpack(Decompressor& stream, std::span<std::uint8_t> into, const std::string& name) {
    if (stream.readSome(into) != into.size())
        fail(ErrorKind::corrupt, "{}: cut short: it holds fewer splats than its header claims", name);
}

/// The arrays lie end to end in one stream, so a first pass leaves a decompressor at the start of each.
Arrays openGzipped(const ByteSourcePtr& source, const Job& job) {
    GzipDecompressor stream(source);
    Arrays arrays;
    unpack(stream, asWritableBytes(std::span(&arrays.header, 1)), source->name());
    checkHeader(arrays.header, 1, 3, source->name());
    const auto sizes = bytesPerSplat(arrays.header);
    if (arrays.header.count * std::reduce(sizes.begin(), sizes.end()) >
        source->size() * GzipDecompressor::kMaxRatio)
        fail(ErrorKind::corrupt, "{}: cut short: its {} bytes cannot hold the {} splats it claims",
             source->name(), source->size(), arrays.header.count);

    Bytes scratch(kMaxExtensionBytes + 2);
    const auto pass = [&](
                          std::size_t bytesEach,
                          const std::function<void(ByteView)>& visit = [](ByteView) {}) {
        auto start = std::make_unique<GzipDecompressor>(stream);
        for (std::uint64_t left = arrays.header.count * bytesEach; left > 0; job.throwIfCancelled()) {
            const std::span piece(scratch.data(), std::min<std::uint64_t>(left, scratch.size()));
            unpack(stream, piece, source->name());
            visit(piece);
            left -= piece.size();
        }
        return start;
    };
    for (std::size_t array = 0; array < kArrayCount; ++array)
        arrays.streams[array] = pass(sizes[array]);
    if (arrays.header.flags & kHasTree) {
        arrays.childCounts = pass(sizeof(std::uint16_t), [&](ByteView counts) {
            for (std::size_t i = 0; i < counts.size(); i += sizeof(std::uint16_t))
                arrays.leaves += load<std::uint16_t>(&counts[i]) == 0;
        });
        pass(sizeof(std::uint32_t));
    }
    scratch.resize(stream.readSome(scratch));
    if (scratch.size() > kMaxExtensionBytes)
        fail(ErrorKind::limit, "{}: more than the limit of {} bytes follow its splats", source->name(),
             kMaxExtensionBytes);
    if (!scratch.empty() && !(arrays.header.flags & kHasExtensions))
        job.report(Severity::damage,
                   fmt::format("{}: ignored {} bytes after the last splat; the header may count too few",
                               source->name(), scratch.size()));
    arrays.extensions = std::move(scratch);
    return arrays;
}

Arrays openVersion4(const ByteSourcePtr& source, const Job& job) {
    constexpr std::uint64_t kHeadBytes = sizeof(Header) + sizeof(TablePointer);
    const Bytes head = source->read(0, kHeadBytes);
    Arrays arrays{load<Header>(head.data())};
    checkHeader(arrays.header, 4, 4, source->name());
    if (arrays.header.flags & kHasTree)
        fail(ErrorKind::unsupported, "{}: holds a tree of levels, which can be read only in SPZ 2 and 3",
             source->name());
    std::uint64_t entryOffset = load<TablePointer>(&head[sizeof(Header)]).offset;
    if (entryOffset < kHeadBytes || entryOffset > kHeadBytes + kMaxExtensionBytes)
        fail(ErrorKind::corrupt, "{}: its table of streams cannot be at offset {}", source->name(),
             entryOffset);
    arrays.extensions = source->read(kHeadBytes, entryOffset - kHeadBytes);

    std::uint64_t offset = entryOffset + arrays.header.streamCount * sizeof(TableEntry);
    const auto sizes = bytesPerSplat(arrays.header);
    for (std::size_t array = 0; array < kArrayCount && arrays.header.count * sizes[array] > 0; ++array) {
        const auto entry = array < arrays.header.streamCount
                               ? load<TableEntry>(source->read(entryOffset, sizeof(TableEntry)).data())
                               : TableEntry{};
        if (entry.size != arrays.header.count * sizes[array])
            fail(ErrorKind::corrupt, "{}: stream {} holds {} bytes, but the {} splats it claims take {}",
                 source->name(), array, entry.size, arrays.header.count, arrays.header.count * sizes[array]);
        if (entry.size / kMaxZstdRatio > entry.packedSize)
            fail(ErrorKind::corrupt,
                 "{}: cut short: the {} bytes of stream {} cannot hold the {} splats it claims",
                 source->name(), entry.packedSize, array, arrays.header.count);
        arrays.streams[array] = zstdDecompressor(sliceOf(source, offset, entry.packedSize));
        entryOffset += sizeof(TableEntry);
        offset += entry.packedSize;
    }
    if (offset < source->size() && arrays.header.count > 0)
        job.report(Severity::damage, fmt::format("{}: ignored {} bytes after its last known stream",
                                                 source->name(), source->size() - offset));
    return arrays;
}

Arrays openArrays(const ByteSourcePtr& source, const Job& job) {
    // An earlier version shows its signature too, if a server has had it unpacked.
    const bool isVersion4 =
        asText(source->head(4)) == "NGSP" && load<std::uint32_t>(source->read(4, 4).data()) >= 4;
    return isVersion4 ? openVersion4(source, job) : openGzipped(source, job);
}

std::optional<std::uint32_t> namedFrame(const Arrays& arrays, const std::string& name) {
    constexpr std::size_t kRecordHead = 8;
    std::optional<std::uint32_t> frame;
    for (ByteView rest = arrays.extensions; arrays.header.flags & kHasExtensions && !rest.empty();) {
        if (rest.size() < kRecordHead || load<std::uint32_t>(&rest[4]) > rest.size() - kRecordHead)
            fail(ErrorKind::corrupt, "{}: an extension record is cut short", name);
        const std::size_t size = kRecordHead + load<std::uint32_t>(&rest[4]);
        if (load<std::uint32_t>(rest.data()) == FrameRecord::kType && size >= sizeof(FrameRecord))
            frame = load<FrameRecord>(rest.data()).frame;
        rest = rest.subspan(size);
    }
    if (frame >= kFrames.size())
        fail(ErrorKind::unsupported, "{}: names coordinate system {}, which is not known", name, *frame);
    return frame;
}

class SpzReader final : public ParallelReader {
public:
    SpzReader(Arrays arrays, std::string name, int maxShDegree, const std::optional<Vec3>& up)
        : arrays_(std::move(arrays)), name_(std::move(name)), sizes_(bytesPerSplat(arrays_.header)),
          step_(std::ldexp(1.0F, -arrays_.header.fractionBits)) {
        header_.maxCount = arrays_.header.count;
        header_.shDegree = std::min<int>(arrays_.header.shDegree, maxShDegree);
        header_.capture.model =
            arrays_.header.flags & kAntialiased ? SplatModel::antialiased : SplatModel::standard;
        header_.capture.up = up;
    }

private:
    void fetch(std::uint64_t first, std::size_t count) override {
        first_ = first;
        childCounts_.resize(arrays_.childCounts ? count : 0);
        if (arrays_.childCounts)
            unpack(*arrays_.childCounts, asWritableBytes(childCounts_), name_);
        const bool toTheEnd = arrays_.header.version == 4 && first + count == header_.maxCount;
        parallelTasks(header_.shDegree > 0 ? kArrayCount : kSh, [&](std::size_t array) {
            bytes_[array].resize(count * sizes_[array]);
            unpack(*arrays_.streams[array], bytes_[array], name_);
            // Reading past the end is what checks the checksum.
            if (std::uint8_t extra = 0; toTheEnd && arrays_.streams[array]->readSome({&extra, 1}) > 0)
                fail(ErrorKind::corrupt, "{}: stream {} is longer than its table says", name_, array);
        });
    }

    float coordinate(const std::uint8_t* position, int axis) const {
        if (arrays_.header.version == 1)
            return glm::unpackHalf1x16(load<std::uint16_t>(position + 2 * axis));
        const std::uint8_t* fixed = position + 3 * axis;
        return static_cast<float>(load<std::int8_t>(fixed + 2) * 65536 + load<std::uint16_t>(fixed)) * step_;
    }

    void decode(const SplatBlock& block) const override {
        for (std::size_t i = 0; i < block.items.size(); ++i) {
            const auto stored = [&](std::size_t array) {
                return &bytes_[array][(block.first - first_ + i) * sizes_[array]];
            };
            Splat& splat = block.items[i];
            for (int axis = 0; axis < 3; ++axis) {
                splat.position[axis] = coordinate(stored(kPositions), axis);
                splat.logScale[axis] = unpackLogScale(stored(kScales)[axis]);
                splat.dc[axis] = unpackDc(stored(kColours)[axis]);
            }
            splat.opacity = unitFromByte(*stored(kAlphas));
            if (arrays_.childCounts)
                splat.opacity =
                    childCounts_[block.first - first_ + i] == 0 ? std::min(2 * splat.opacity, 1.0F) : kParent;
            splat.rotation = arrays_.header.version < 3
                                 ? unpackEarlyRotation(stored(kRotations))
                                 : unpackRotation(load<std::uint32_t>(stored(kRotations)));
            if (block.shStride > 0)
                std::transform(stored(kSh), stored(kSh) + block.shStride, block.shOf(i).begin(), unpackSh);
        }
    }

    Arrays arrays_;
    std::string name_;
    std::array<std::size_t, kArrayCount> sizes_;
    float step_;
    std::array<Bytes, kArrayCount> bytes_;
    std::vector<std::uint16_t> childCounts_;
    std::uint64_t first_ = 0;
};

/// The leaves of a tree of levels are the capture itself, so its parents are left out.
std::unique_ptr<SplatReader> readerOf(Arrays arrays, const std::string& name, int maxShDegree,
                                      const std::optional<Vec3>& up) {
    const std::optional<std::uint64_t> leaves =
        arrays.childCounts ? std::optional(arrays.leaves) : std::nullopt;
    auto reader = std::make_unique<SpzReader>(std::move(arrays), name, maxShDegree, up);
    if (!leaves)
        return reader;
    StreamHeader header = reader->header();
    header.maxCount = *leaves;
    return changed(std::move(reader), header, [](Splats& batch) {
        removeSplats(batch, [&](std::size_t i) { return batch.items[i].opacity == kParent; });
    });
}

} // namespace

bool isStipplesSpz(const ByteSource& file) {
    using namespace std::string_view_literals;
    constexpr std::string_view kEmptyBlocks = "\0\0\xFF\xFF\3\0"sv;
    constexpr std::uint64_t kGzipTrailerBytes = 8, kZstdFlagsOffset = 4;
    constexpr std::uint8_t kZstdHasChecksum = 4;
    const Bytes start = file.head(sizeof(Header) + sizeof(TablePointer));
    const std::string_view head = asText(start);
    if (!head.starts_with("NGSP"))
        return head.starts_with("\x1F\x8B\x08\0\0\0\0\0\0\xFF"sv) &&
               asText(file.read(file.size() - kGzipTrailerBytes - kEmptyBlocks.size(),
                                kEmptyBlocks.size())) == kEmptyBlocks;
    file.requireRange(0, sizeof(Header) + sizeof(TablePointer));
    const std::uint64_t firstStream = load<TablePointer>(&start[sizeof(Header)]).offset +
                                      load<Header>(start.data()).streamCount * sizeof(TableEntry);
    return firstStream + kZstdFlagsOffset < file.size() &&
           (file.read(firstStream + kZstdFlagsOffset, 1)[0] & kZstdHasChecksum) != 0;
}

std::unique_ptr<SplatReader> openSpz(const ByteSourcePtr& source, const ReadOptions& options,
                                     const Job& job) {
    Arrays arrays = openArrays(source, job);
    const std::optional<std::uint32_t> named = namedFrame(arrays, source->name());
    if (!named && !options.spzFrame && !isStipplesSpz(*source))
        job.warn(source->name() +
                 ": does not name its axes, so y is taken to be up, as SPZ specifies. If it is upside "
                 "down, as files from splat-transform are, pass --spz-frame rdf");
    const Transform change = toPlyAxes(named.value_or(numberOf(options.spzFrame.value_or(SpzFrame::rub))));
    // A file in a trained PLY's axes knows no more of the sky than the PLY did.
    std::optional<Vec3> up;
    if (const auto& [x, y, z] = change.linear[1]; change != Transform{})
        up = Vec3{-x, -y, -z};
    return transformed(readerOf(std::move(arrays), source->name(), options.maxShDegree, up), change);
}

std::unique_ptr<SplatReader> openSpzAsStored(const ByteSourcePtr& source, int maxShDegree, const Job& job) {
    return readerOf(openArrays(source, job), source->name(), maxShDegree, std::nullopt);
}

} // namespace stipple::inline formats
