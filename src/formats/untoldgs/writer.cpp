#include "formats/untoldgs/writer.hpp"

#include "core/fail.hpp"

#include <cassert>
#include <cmath>

namespace stipple::inline formats::untoldgs {
namespace {

constexpr std::size_t kBytesPerWrite = 1 << 20;
constexpr std::size_t kEntriesPerWrite = kBytesPerWrite / sizeof(ChunkEntry);

std::uint32_t countThatFits(std::uint64_t count, const std::string& file) {
    if (count > std::numeric_limits<std::uint32_t>::max())
        fail(ErrorKind::limit, "{}: {} splats are more than a .untoldgs file can hold", file, count);
    return static_cast<std::uint32_t>(count);
}

} // namespace

Writer::Writer(TempFile& file, const Header& header, std::size_t expectedChunks, std::size_t expectedNodes)
    : file_(file), header_(header), levels_(1 + header.coarse.levelCount) {
    header_.flags &= ~(kHasSh | kHasCoarseLevels);
    header_.flags |= (header.shDegree > 0 ? kHasSh : 0) | (levels_.size() > 1 ? kHasCoarseLevels : 0);
    header_.centreBox = Box::empty();
    makeRoomFor(expectedChunks, std::min<std::size_t>(expectedNodes, kMaxNodes));
    for (std::size_t level = 1; level < levels_.size(); ++level)
        levels_[level].waiting = std::make_unique<TempFile>(file.name());
}

void Writer::makeRoomFor(std::size_t chunks, std::size_t nodes) {
    header_.chunkIndexOffset = kPageBytes;
    header_.nodeTreeOffset = header_.chunkIndexOffset + padToPages(chunks * sizeof(ChunkEntry));
    header_.payloadOffset = header_.nodeTreeOffset + padToPages(nodes * sizeof(Node));
}

void Writer::noteLeaf(const Leaf& leaf) {
    if (joinedShare_ == 0)
        leaves_.push_back({.depth = std::min(leaf.depth, kMaxDepth)});
    LeafEntry& entry = leaves_.back();
    entry.chunkCount += static_cast<std::uint32_t>(leaf.chunks.size());
    entry.geometricError = std::max(entry.geometricError, leaf.geometricError);
    joinedShare_ = std::fmod(joinedShare_ + std::ldexp(1.0, entry.depth - leaf.depth), 1.0);
}

void Writer::add(const Leaf& leaf) {
    noteLeaf(leaf);
    for (std::size_t number = 0; number < levels_.size(); ++number) {
        Level& level = levels_[number];
        for (const ChunkLevels& chunk : leaf.chunks) {
            const Bytes& payload = chunk[number].payload;
            ChunkEntry& entry = level.entries.emplace_back(chunk[number].entry);
            entry.level = static_cast<std::uint16_t>(number);
            entry.fineChunk = number == 0 ? 0 : static_cast<std::uint32_t>(level.entries.size() - 1);
            entry.payloadOffset = level.bytes;
            entry.payloadBytes =
                static_cast<std::uint32_t>(number == 0 ? padToPages(payload.size()) : payload.size());
            level.unwritten.insert(level.unwritten.end(), payload.begin(), payload.end());
            level.unwritten.resize(level.unwritten.size() + entry.payloadBytes - payload.size());
            level.bytes += entry.payloadBytes;
            level.splats += entry.splatCount;
            if (number == 0)
                header_.centreBox.include(entry.box);
        }
        if (level.unwritten.size() >= kBytesPerWrite)
            flush(number);
    }
}

void Writer::flush(std::size_t number) {
    Level& level = levels_[number];
    if (number == 0)
        file_.write(header_.payloadOffset + level.bytes - level.unwritten.size(), level.unwritten);
    else
        level.waiting->append(level.unwritten);
    level.unwritten.clear();
}

/// Appends the subtree whose leaves come next, in preorder, and uses them up.
void Writer::addNode(std::vector<Node>& nodes, int depth, std::uint32_t firstChunk) {
    assert(!leaves_.empty() && leaves_.front().depth >= depth);
    const std::size_t number = nodes.size();
    nodes.emplace_back();
    Node node{.box = Box::empty(), .firstChunk = firstChunk};
    if (leaves_.front().depth == depth) {
        node.chunkCount = leaves_.front().chunkCount;
        node.geometricError = leaves_.front().geometricError;
        leaves_.pop_front();
        for (std::size_t chunk = firstChunk; chunk < firstChunk + node.chunkCount; ++chunk) {
            node.box.include(levels_[0].entries[chunk].box);
            for (Level& level : levels_)
                level.entries[chunk].node = static_cast<std::uint16_t>(number);
        }
    } else {
        for (std::uint32_t& child : node.children) {
            child = static_cast<std::uint32_t>(nodes.size());
            addNode(nodes, depth + 1, firstChunk + node.chunkCount);
            node.box.include(nodes[child].box);
            node.chunkCount += nodes[child].chunkCount;
            node.geometricError = std::max(node.geometricError, nodes[child].geometricError);
        }
    }
    nodes[number] = node;
}

void Writer::writeEntries(std::uint64_t offset, const Level& level, std::uint64_t payloadOffset) {
    for (std::size_t begin = 0; begin < level.entries.size(); begin += kEntriesPerWrite) {
        const auto first = level.entries.begin() + static_cast<std::ptrdiff_t>(begin);
        const auto count =
            static_cast<std::ptrdiff_t>(std::min(kEntriesPerWrite, level.entries.size() - begin));
        std::vector<ChunkEntry> entries(first, first + count);
        for (ChunkEntry& entry : entries)
            entry.payloadOffset = entry.splatCount > 0 ? payloadOffset + entry.payloadOffset : 0;
        file_.write(offset + begin * sizeof(ChunkEntry), asBytes(entries));
    }
}

void Writer::writeCoarseSection() {
    Header::Coarse& coarse = header_.coarse;
    const std::uint64_t indexBytes = header_.chunkCount * sizeof(ChunkEntry);
    coarse.indexOffset = file_.size();
    coarse.payloadOffset = coarse.indexOffset + padToPages(coarse.levelCount * indexBytes);
    file_.write(coarse.payloadOffset - 1, Bytes(1));
    std::uint64_t records = 0;
    for (std::size_t number = coarse.levelCount; number >= 1; --number) {
        Level& level = levels_[number];
        writeEntries(coarse.indexOffset + (number - 1) * indexBytes, level, file_.size());
        file_.appendFrom(*level.waiting, 0, level.bytes);
        level.waiting.reset();
        records += level.splats;
    }
    coarse.recordCount = countThatFits(records, file_.name());
    file_.append(Bytes(padToPages(file_.size()) - file_.size()));
}

Header Writer::finish(const Box& assetBox, float meanSquaredSplatExtent) {
    header_.splatCount = countThatFits(levels_[0].splats, file_.name());
    header_.chunkCount = static_cast<std::uint32_t>(levels_[0].entries.size());
    header_.assetBox = assetBox;
    header_.assetBox.include(header_.centreBox);
    header_.meanSquaredSplatExtent = meanSquaredSplatExtent;

    for (std::size_t number = 0; number < levels_.size(); ++number)
        flush(number);

    std::vector<Node> nodes;
    addNode(nodes, 0, 0);
    assert(leaves_.empty());
    header_.nodeCount = static_cast<std::uint32_t>(nodes.size());

    const std::uint64_t reserved = header_.payloadOffset;
    makeRoomFor(header_.chunkCount, nodes.size());
    if (header_.payloadOffset > reserved)
        file_.replaceHead(reserved, Bytes(header_.payloadOffset));
    header_.payloadOffset = std::max(header_.payloadOffset, reserved);

    writeEntries(header_.chunkIndexOffset, levels_[0], header_.payloadOffset);
    file_.write(header_.nodeTreeOffset, asBytes(nodes));
    if (levels_.size() > 1)
        writeCoarseSection();
    header_.fileSize = file_.size();
    file_.write(0, packHeader(header_));
    return header_;
}

} // namespace stipple::inline formats::untoldgs
