#include "formats/untold/container.hpp"

#include "core/fail.hpp"

#include <lz4.h>
#include <nettle/sha2.h>

#include <algorithm>

namespace stipple::inline formats::untold {
namespace {

/// LZ4 can do no better than this.
constexpr std::uint64_t kMaxLz4Ratio = 255;

/// Chunks may overlap, but each is hashed and copied by itself.
constexpr std::uint64_t kMaxOverlap = 4;

std::uint32_t numberOf(const ChunkEntry& entry) {
    return static_cast<std::uint32_t>(entry.type);
}

Hash contentHashOf(std::vector<Chunk> chunks) {
    std::ranges::stable_sort(chunks, {}, [](const Chunk& chunk) { return chunk.entry.type; });
    sha256_ctx context{};
    sha256_init(&context);
    for (const Chunk& chunk : chunks)
        if (!chunk.stored.empty())
            sha256_update(&context, chunk.stored.size(), chunk.stored.data());
    Hash hash{};
    sha256_digest(&context, hash.size(), hash.data());
    return hash;
}

[[noreturn]] void refuseZstd(const ChunkEntry& entry, const std::string& file) {
    fail(ErrorKind::unsupported, "{}: chunk {} is in Zstandard, which Untold Engine cannot read either", file,
         numberOf(entry));
}

} // namespace

Container::Container(ByteView bytes, std::string name) : bytes_(bytes), name_(std::move(name)) {
    if (!asText(bytes).starts_with(std::string_view(kMagic.data(), kMagic.size())))
        fail(ErrorKind::corrupt, "{}: is not a .untold file; it begins {:?}", name_,
             asText(bytes).substr(0, 8));
    if (bytes.size() < sizeof(Header))
        fail(ErrorKind::corrupt, "{}: cut short in its header", name_);
    header_ = load<Header>(bytes.data());
    checkHeader();
    if (header_.chunkCount > (bytes.size() - sizeof(Header)) / sizeof(ChunkEntry))
        fail(ErrorKind::corrupt, "{}: cut short in its table of {} chunks", name_, header_.chunkCount);
    for (std::size_t i = 0; i < header_.chunkCount; ++i)
        table_.push_back(load<ChunkEntry>(&bytes[sizeof(Header) + i * sizeof(ChunkEntry)]));
    checkTable();
    if (header_.contentHash != Hash{} && header_.contentHash != contentHashOf(chunks()))
        fail(ErrorKind::corrupt, "{}: is damaged: its content does not match its hash", name_);
}

void Container::checkHeader() const {
    if (header_.version < 1 || header_.version > kLatestVersion)
        fail(ErrorKind::unsupported, "{}: is version {}; only versions 1 to {} can be read", name_,
             header_.version, kLatestVersion);
    if (header_.fileType < 1 || header_.fileType > kAnimationFile)
        fail(ErrorKind::unsupported, "{}: has the unknown file type {}", name_, header_.fileType);
    if (header_.vertexLayout != 1)
        fail(ErrorKind::unsupported, "{}: has the unknown vertex layout {}", name_, header_.vertexLayout);
}

void Container::checkTable() const {
    for (const ChunkEntry& entry : table_) {
        if (entry.compression > Compression::zstd)
            fail(ErrorKind::unsupported, "{}: chunk {} has the unknown compression {}", name_,
                 numberOf(entry), static_cast<std::uint32_t>(entry.compression));
        if (entry.offset % kChunkAlignment != 0)
            fail(ErrorKind::corrupt, "{}: chunk {} is at offset {}, which is not a multiple of {}", name_,
                 numberOf(entry), entry.offset, kChunkAlignment);
        // Untold Engine reads every table that it knows, those that are of no use here too.
        if (entry.compression == Compression::zstd && entry.type <= ChunkType::lastKnown &&
            entry.recordCount > 0)
            refuseZstd(entry, name_);
    }
    const std::vector<std::uint32_t> required = header_.fileType == kAnimationFile
                                                    ? std::vector{1U, 12U, 13U, 14U, 15U}
                                                    : std::vector{1U, 2U, 3U, 4U, 5U, 6U, 7U};
    for (const std::uint32_t type : required)
        if (!find(ChunkType{type}))
            fail(ErrorKind::corrupt, "{}: has no chunk {}, which every such file needs", name_, type);
}

const ChunkEntry* Container::find(ChunkType type) const {
    const auto found = std::ranges::find(table_, type, &ChunkEntry::type);
    return found == table_.end() ? nullptr : &*found;
}

ByteView Container::storedBytes(const ChunkEntry& entry) const {
    if (entry.offset > bytes_.size() || entry.storedBytes > bytes_.size() - entry.offset)
        fail(ErrorKind::corrupt,
             "{}: cut short: chunk {} needs {} bytes at offset {}, but the file ends at {}", name_,
             numberOf(entry), entry.storedBytes, entry.offset, bytes_.size());
    return bytes_.subspan(entry.offset, entry.storedBytes);
}

Bytes Container::inflate(const ChunkEntry& entry) const {
    const ByteView stored = storedBytes(entry);
    const bool isGeometry = entry.type == ChunkType::vertices || entry.type == ChunkType::indices;
    const std::uint64_t limit = isGeometry ? kMaxUnpackedGeometryBytes : kMaxUnpackedTableBytes;
    if (std::max(entry.unpackedBytes, entry.storedBytes) > limit)
        fail(ErrorKind::limit, "{}: chunk {} unpacks to {} bytes, and the limit is {}", name_,
             numberOf(entry), entry.unpackedBytes, limit);
    if (entry.unpackedBytes <= kMaxLz4Ratio * stored.size()) {
        Bytes content(entry.unpackedBytes);
        const auto size = static_cast<int>(content.size());
        if (stored.empty() ||
            LZ4_decompress_safe(asText(stored).data(), reinterpret_cast<char*>(content.data()),
                                static_cast<int>(stored.size()), size) == size)
            return content;
    }
    fail(ErrorKind::corrupt, "{}: chunk {} is not an LZ4 block of {} bytes", name_, numberOf(entry),
         entry.unpackedBytes);
}

ByteView Container::unpack(ChunkType type) {
    const ChunkEntry* const entry = find(type);
    if (!entry)
        return {};
    if (entry->compression == Compression::zstd)
        refuseZstd(*entry, name_);
    if (entry->compression == Compression::none)
        return storedBytes(*entry);
    if (!inflated_.contains(type))
        inflated_[type] = inflate(*entry);
    return inflated_[type];
}

std::vector<Chunk> Container::chunks() const {
    std::vector<Chunk> chunks;
    std::uint64_t total = 0;
    for (const ChunkEntry& entry : table_) {
        chunks.push_back({entry, storedBytes(entry)});
        total += entry.storedBytes;
        if (total > kMaxOverlap * bytes_.size())
            fail(ErrorKind::limit, "{}: its chunks overlap, and pass the limit of {} times its size", name_,
                 kMaxOverlap);
    }
    return chunks;
}

Bytes assemble(Header header, std::span<const Chunk> chunks) {
    header.chunkCount = static_cast<std::uint32_t>(chunks.size());
    if (header.contentHash != Hash{})
        header.contentHash = contentHashOf({chunks.begin(), chunks.end()});
    std::vector<ChunkEntry> table;
    std::uint64_t size = sizeof(Header) + chunks.size() * sizeof(ChunkEntry);
    for (const Chunk& chunk : chunks) {
        ChunkEntry& entry = table.emplace_back(chunk.entry);
        entry.offset = (size + kChunkAlignment - 1) / kChunkAlignment * kChunkAlignment;
        size = entry.offset + chunk.stored.size();
    }
    Bytes file(size);
    store(file.data(), header);
    std::ranges::copy(asBytes(table), file.data() + sizeof(Header));
    for (std::size_t i = 0; i < chunks.size(); ++i)
        std::ranges::copy(chunks[i].stored, file.data() + table[i].offset);
    return file;
}

} // namespace stipple::inline formats::untold
