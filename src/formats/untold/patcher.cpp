#include "formats/untold/patcher.hpp"

#include "core/fail.hpp"
#include "formats/untold/link_record.hpp"

#include <algorithm>

namespace stipple::inline formats::untold {
namespace {

/// Returns the offset of `text` as a whole string, which is added if it is not there.
std::uint32_t intern(Bytes& strings, std::string_view text) {
    const std::string_view table = asText(strings);
    for (std::size_t begin = 0, end = 0; (end = table.find('\0', begin)) != table.npos; begin = end + 1)
        if (table.substr(begin, end - begin) == text)
            return static_cast<std::uint32_t>(begin);
    if (!strings.empty() && strings.back() != 0)
        strings.push_back(0);
    const auto offset = static_cast<std::uint32_t>(strings.size());
    strings.insert(strings.end(), text.begin(), text.end());
    strings.push_back(0);
    return offset;
}

void storePlain(Chunk& chunk, ByteView content) {
    chunk.entry.compression = Compression::none;
    chunk.entry.storedBytes = chunk.entry.unpackedBytes = content.size();
    chunk.stored = content;
}

Bytes rebuild(const Container& container, ByteView strings, const std::vector<LinkRecord>& links) {
    std::vector<Chunk> chunks = container.chunks();
    const auto first = [&](ChunkType type) {
        return std::ranges::find(chunks, type, [](const Chunk& chunk) { return chunk.entry.type; });
    };
    storePlain(*first(ChunkType::strings), strings);
    if (links.empty()) {
        // Every chunk of links goes, since a second one would otherwise become the first and take effect.
        std::erase_if(chunks, [](const Chunk& chunk) { return chunk.entry.type == ChunkType::links; });
    } else {
        if (!container.find(ChunkType::links))
            chunks.push_back({{.type = ChunkType::links}});
        Chunk& chunk = *first(ChunkType::links);
        storePlain(chunk, asBytes(links));
        chunk.entry.recordCount = static_cast<std::uint32_t>(links.size());
    }
    return assemble(container.header(), chunks);
}

} // namespace

void checkLink(const SplatLink& link) {
    const std::string& path = link.payload;
    if (path.empty() || path.size() > kMaxPathBytes || path.find('\0') != std::string::npos || !isUtf8(path))
        fail(ErrorKind::invalidArgument,
             "the link is invalid: its path must be 1 to {} bytes of UTF-8, none of them zero",
             kMaxPathBytes);
    toRecord(link);
}

Bytes withLink(const File& file, std::uint32_t entity, const std::optional<SplatLink>& link) {
    if (!file.findEntity(entity))
        fail(ErrorKind::invalidArgument, "{}: has no entity {}", file.name(), entity);
    Bytes strings(file.strings().begin(), file.strings().end());
    std::vector<LinkRecord> records = file.linkRecords();
    const auto place = std::ranges::find(records, entity, &LinkRecord::entity) - records.begin();
    const auto dropped =
        std::erase_if(records, [&](const LinkRecord& each) { return each.entity == entity; });
    if (link) {
        LinkRecord& record = *records.insert(records.begin() + place, toRecord(*link));
        record.entity = entity;
        record.payload = intern(strings, link->payload);
    } else if (dropped == 0) {
        return {file.container().bytes().begin(), file.container().bytes().end()};
    }
    Bytes bytes = rebuild(file.container(), strings, records);
    const File readBack(bytes, file.name() + " once edited");
    return bytes;
}

} // namespace stipple::inline formats::untold
