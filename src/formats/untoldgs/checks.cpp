#include "formats/untoldgs/checks.hpp"

#include "core/fail.hpp"
#include "formats/untoldgs/codec.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace stipple::inline formats::untoldgs {
namespace {

/// A place is a part of a file, such as "chunk 7", that rules are checked for.
struct Place {
    const std::string& file;
    std::string_view part;
    std::optional<std::size_t> number;

    template <typename... Args>
    void require(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) const {
        if (!holds)
            refuse(ErrorKind::corrupt, fmt::format(otherwise, std::forward<Args>(args)...));
    }

    [[noreturn]] void refuse(ErrorKind kind, const std::string& reason) const {
        fail(kind, "{}: {}{}: {}", file, part, number ? fmt::format(" {}", *number) : "", reason);
    }
};

struct Region {
    std::string_view name;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    bool endsBy(std::uint64_t limit) const { return offset <= limit && size <= limit - offset; }
};

Region chunkIndexOf(const Header& header) {
    return {"chunk index", header.chunkIndexOffset, sizeof(ChunkEntry) * header.chunkCount};
}

Region treeOf(const Header& header) {
    return {"tree", header.nodeTreeOffset, sizeof(Node) * header.nodeCount};
}

Region coarseIndexOf(const Header& header) {
    return {"coarse index", header.coarse.indexOffset,
            sizeof(ChunkEntry) * header.chunkCount * header.coarse.levelCount};
}

void checkRegions(const Place& place, const Header& header, std::initializer_list<Region> regions) {
    for (const Region& region : regions)
        place.require(region.offset % kPageBytes == 0, "the {} at {} is not on a page boundary", region.name,
                      region.offset);
    for (const Region& region : regions)
        place.require(region.endsBy(header.fileSize), "the {} at {} passes the end of the file", region.name,
                      region.offset);
}

void checkCoarseFields(const Place& place, const Header& header) {
    const Header::Coarse& coarse = header.coarse;
    place.require(coarse.levelCount == 1 || coarse.levelCount == 2, "{} coarse levels; there may be 1 or 2",
                  coarse.levelCount);
    const auto [first, second] = coarse.ratioLog2;
    place.require(first > 0 && std::max(first, second) <= header.log2ChunkSplats &&
                      (coarse.levelCount == 2 ? first < second : second == 0),
                  "the coarse ratios {} and {} do not suit {} levels of chunks of {}", first, second,
                  coarse.levelCount, header.chunkCapacity());
    if (coarse.flags != 0)
        place.refuse(ErrorKind::unsupported, fmt::format("unknown coarse flags {:#x}", coarse.flags));
    checkRegions(place, header, {coarseIndexOf(header), {"coarse payload", coarse.payloadOffset}});
    place.require(coarse.indexOffset >= header.payloadOffset, "the coarse index lies before the payload");
}

void checkNoOverlap(const Place& place, const Header& header) {
    const bool hasCoarse = header.flags & kHasCoarseLevels;
    const std::uint64_t payloadEnd = hasCoarse ? header.coarse.indexOffset : header.fileSize;
    const std::array<Region, 6> regions{{
        {"header", 0, kHeaderBytes},
        chunkIndexOf(header),
        treeOf(header),
        {"payload", header.payloadOffset, payloadEnd - header.payloadOffset},
        coarseIndexOf(header),
        {"coarse payload", header.coarse.payloadOffset,
         hasCoarse ? header.fileSize - header.coarse.payloadOffset : 0},
    }};
    for (auto a = regions.begin(); a != regions.end(); ++a)
        for (auto b = a + 1; b != regions.end(); ++b)
            place.require(a->offset >= b->offset + b->size || b->offset >= a->offset + a->size,
                          "the {} overlaps the {}", a->name, b->name);
}

void checkChunk(const Place& place, const Header& header, const ChunkEntry& chunk) {
    const std::uint32_t count = chunk.splatCount;
    place.require(count >= 1 && count <= header.chunkCapacity(), "{} splats; a chunk holds 1 to {}", count,
                  header.chunkCapacity());
    place.require(chunk.coreBytes == kRecordBytes * count, "{} bytes of records for {} splats",
                  chunk.coreBytes, count);
    place.require(chunk.payloadBytes >= bytesPerSplat(header.storedShDegree()) * count &&
                      chunk.payloadBytes % kPageBytes == 0,
                  "its {} bytes are not whole pages that hold {} splats", chunk.payloadBytes, count);
    const Region payload{"payload", chunk.payloadOffset, chunk.payloadBytes};
    checkRegions(place, header, {payload});
    place.require(!(header.flags & kHasCoarseLevels) || payload.endsBy(header.coarse.indexOffset),
                  "the payload runs into the coarse section");
    place.require(chunk.node < header.nodeCount, "its node {} does not exist", chunk.node);
}

void checkTree(const Index& index, const std::string& file) {
    const std::uint32_t chunks = index.header.chunkCount;
    for (std::size_t i = 0; i < index.nodes.size(); ++i) {
        const Place place{file, "node", i};
        const Node& node = index.nodes[i];
        place.require(node.chunkCount > 0 && Region{{}, node.firstChunk, node.chunkCount}.endsBy(chunks),
                      "{} chunks from chunk {} are not a run of the file's {}", node.chunkCount,
                      node.firstChunk, chunks);
        for (const std::uint32_t child : node.children)
            place.require(child == kNoChild || (child > i && child < index.nodes.size()),
                          "its child {} is not a later node", child);
    }
    Place{file, "node", 0}.require(index.nodes[0].chunkCount == chunks, "the root does not cover all chunks");
}

bool isRange(float low, float high) {
    return std::isfinite(low) && std::isfinite(high) && low <= high;
}

void checkCoarseEntry(const Place& place, const Index& index, std::size_t level, std::size_t chunk) {
    const ChunkEntry& entry = index.levels[level][chunk];
    const std::uint32_t count = entry.splatCount;
    place.require(entry.level == level, "it says that it is of level {}", entry.level);
    place.require(entry.fineChunk == chunk, "it says that it is of chunk {}", entry.fineChunk);
    place.require(entry.node == index.levels[0][chunk].node, "its node {} is not its chunk's", entry.node);
    const std::uint32_t limit = index.header.chunkCapacity() >> index.header.coarse.ratioLog2[level - 1];
    place.require(count <= limit, "{} splats; this level holds at most {}", count, limit);
    const auto& [low, high] = entry.box;
    place.require(isRange(low[0], high[0]) && isRange(low[1], high[1]) && isRange(low[2], high[2]) &&
                      isRange(entry.logScaleMin, entry.logScaleMax),
                  "its ranges are not finite and ordered");
    place.require(count == 0 || index.levels[level - 1][chunk].splatCount > 0,
                  "it has splats though the finer level has none");
    place.require(entry.coreBytes == kRecordBytes * count && entry.payloadBytes == entry.coreBytes,
                  "its sizes {} and {} are not those of {} splats", entry.coreBytes, entry.payloadBytes,
                  count);
}

void checkCoarseLevels(const Index& index, const std::string& file) {
    const Header& header = index.header;
    std::uint64_t previousEnd = header.coarse.payloadOffset;
    std::uint64_t records = 0;
    for (std::size_t level = header.coarse.levelCount; level >= 1; --level) {
        for (std::size_t chunk = 0; chunk < header.chunkCount; ++chunk) {
            const Place place{file, level == 1 ? "level 1 of chunk" : "level 2 of chunk", chunk};
            checkCoarseEntry(place, index, level, chunk);
            const ChunkEntry& entry = index.levels[level][chunk];
            if (entry.splatCount == 0)
                continue;
            const std::uint64_t offset = entry.payloadOffset;
            place.require(offset % kRecordBytes == 0, "its offset {} is not a multiple of 16", offset);
            place.require(offset >= previousEnd, "it starts at {}, within what comes before", offset);
            place.require(Region{{}, offset, entry.payloadBytes}.endsBy(header.fileSize),
                          "its records pass the end of the file");
            previousEnd = offset + entry.payloadBytes;
            records += entry.splatCount;
        }
    }
    Place{file, "header"}.require(records == header.coarse.recordCount,
                                  "it counts {} coarse records, but the levels hold {}",
                                  header.coarse.recordCount, records);
}

} // namespace

Header checkHeader(ByteView start, const std::string& file) {
    const Place place{file, "header"};
    HeaderBytes bytes{};
    std::copy_n(start.begin(), std::min(start.size(), bytes.size()), bytes.begin());
    const Header header = unpackHeader(bytes);

    place.require(start.size() >= 8, "cut short at {} bytes", start.size());
    place.require(header.magic == kMagic, "this is not a .untoldgs file");
    if (header.version != kVersion)
        place.refuse(
            ErrorKind::unsupported,
            fmt::format("version {} cannot be read, only 3; cook the capture again", header.version));
    place.require(start.size() >= kHeaderBytes, "cut short at {} bytes", start.size());
    if (header.shDegree > kMaxDegree)
        place.refuse(ErrorKind::unsupported, fmt::format("SH degree {} is above 3", header.shDegree));
    if (header.log2ChunkSplats < 1 || header.log2ChunkSplats > kMaxLog2ChunkSplats)
        place.refuse(ErrorKind::unsupported,
                     fmt::format("chunks of 2^{} splats are outside 2 to 16384", header.log2ChunkSplats));
    if (header.flags & kHasShPalette)
        place.refuse(ErrorKind::unsupported, "SH palettes are not part of version 3");
    place.require(header.splatCount > 0 && header.chunkCount > 0 && header.nodeCount > 0,
                  "it counts {} splats, {} chunks and {} nodes, and none may be 0", header.splatCount,
                  header.chunkCount, header.nodeCount);
    checkRegions(place, header, {chunkIndexOf(header), treeOf(header), {"payload", header.payloadOffset}});
    if (header.flags & kHasCoarseLevels)
        checkCoarseFields(place, header);
    else
        place.require(header.coarse == Header::Coarse{}, "coarse fields are set without the coarse flag");
    checkNoOverlap(place, header);
    return header;
}

void checkIndex(const Index& index, const std::string& file) {
    const Header& header = index.header;
    const Place place{file, "header"};
    std::uint64_t splats = 0;
    for (std::size_t i = 0; i < header.chunkCount; ++i) {
        checkChunk({file, "chunk", i}, header, index.levels[0][i]);
        splats += index.levels[0][i].splatCount;
    }
    place.require(splats == header.splatCount, "it counts {} splats, but the chunks hold {}",
                  header.splatCount, splats);
    checkTree(index, file);
    checkCoarseLevels(index, file);
    // Untold Engine lets this pass, but chunks that share bytes could make a small file decode to billions.
    place.require(splats * bytesPerSplat(header.storedShDegree()) <= header.fileSize,
                  "{} splats do not fit in the file, so its chunks overlap", splats);
}

} // namespace stipple::inline formats::untoldgs
