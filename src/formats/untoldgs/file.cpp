#include "formats/untoldgs/file.hpp"

#include "core/fail.hpp"
#include "formats/untoldgs/checks.hpp"
#include "formats/untoldgs/codec.hpp"
#include "io/crc32.hpp"

namespace stipple::inline formats::untoldgs {
namespace {

template <typename T>
std::vector<T> readArray(const ByteSource& source, std::uint64_t offset, std::size_t count) {
    std::vector<T> items(count);
    source.read(offset, asWritableBytes(items));
    return items;
}

} // namespace

Index readIndex(const ByteSource& source) {
    Index index{checkHeader(source.head(kHeaderBytes), source.name())};
    const Header& header = index.header;
    if (source.size() != header.fileSize)
        fail(ErrorKind::corrupt, "{}: {}: it has {} bytes, but its header says {}", source.name(),
             source.size() < header.fileSize ? "cut short" : "too long", source.size(), header.fileSize);
    if (header.chunkIndexOffset > header.nodeTreeOffset)
        fail(ErrorKind::corrupt, "{}: header: the chunk index lies behind the tree", source.name());

    index.levels.push_back(readArray<ChunkEntry>(source, header.chunkIndexOffset, header.chunkCount));
    index.nodes = readArray<Node>(source, header.nodeTreeOffset, header.nodeCount);
    for (std::size_t level = 0; level < header.coarse.levelCount; ++level)
        index.levels.push_back(readArray<ChunkEntry>(
            source, header.coarse.indexOffset + level * header.chunkCount * sizeof(ChunkEntry),
            header.chunkCount));
    checkIndex(index, source.name());
    return index;
}

void requireCrc(const ChunkEntry& entry, std::size_t chunk, std::uint32_t crc, const std::string& file) {
    if (crc != entry.crc)
        fail(ErrorKind::corrupt, "{}: {}chunk {} at offset {} is damaged: its CRC is {:08x}, not {:08x}",
             file, entry.level == 0 ? "" : fmt::format("level {} of ", entry.level), chunk,
             entry.payloadOffset, crc, entry.crc);
}

File::File(ByteSourcePtr source) : source_(std::move(source)), index_(readIndex(*source_)) {}

const ChunkEntry& File::entry(std::size_t level, std::size_t chunk) const {
    if (level >= index_.levels.size() || chunk >= index_.header.chunkCount)
        fail(ErrorKind::invalidArgument, "{}: has no level {} of chunk {}", source_->name(), level, chunk);
    return index_.levels[level][chunk];
}

Bytes File::readChunk(std::size_t level, std::size_t chunk) const {
    const ChunkEntry& found = entry(level, chunk);
    if (found.splatCount == 0)
        return {};
    Bytes payload = source_->read(found.payloadOffset, found.splatCount * bytesPerSplat(shDegreeOf(level)));
    requireCrc(found, chunk, crc32Of(payload), source_->name());
    return payload;
}

void File::decodeChunk(std::size_t level, std::size_t chunk, Splats& into, std::size_t first) const {
    const Bytes bytes = readChunk(level, chunk);
    const ByteView payload = bytes;
    const ChunkEntry& found = entry(level, chunk);
    decodeRecords(found, payload.first(found.coreBytes), payload.subspan(found.coreBytes), shDegreeOf(level),
                  into, first);
}

} // namespace stipple::inline formats::untoldgs
