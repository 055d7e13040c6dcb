#include "formats/ply/compressed_ply.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/sh.hpp"
#include "core/splat_arrays.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/ply/compressed_ply_codec.hpp"
#include "formats/ply/rows.hpp"
#include "formats/splat_streams.hpp"
#include "formats/words.hpp"

#include <utility>

namespace stipple::inline formats {
namespace {

using namespace compressed;

constexpr std::size_t kChunkSize = kCompressedPlyChunkSize;
constexpr std::string_view kPaddingNote = "Transparent padding rows:";

std::uint64_t chunksFor(std::uint64_t count) {
    return (count + kChunkSize - 1) / kChunkSize;
}

/// A table is the rows of one element, and where the wanted properties lie in them.
struct Table {
    std::uint64_t offset = 0;
    std::size_t rowSize = 0;
    std::vector<std::size_t> fields;

    Table() = default;

    Table(const ByteSourcePtr& source, const PlyHeader& ply, std::string_view name, std::uint64_t rows) {
        const PlyElement* element = ply.find(name);
        if (!element || element->count < rows || element->hasLists)
            fail(ErrorKind::corrupt, "{}: a compressed PLY of this size needs {} plain rows of \"{}\"",
                 source->name(), rows, name);
        offset = PlyRowScanner(source, ply, *element).offset();
        rowSize = element->rowSize;
    }

    void addField(const PlyElement& element, std::string_view name, PlyType type, const ByteSource& source) {
        const PlyProperty* property = element.find(name);
        if (!property || property->type != type)
            fail(ErrorKind::corrupt, "{}: \"{}\" has no {} of the type that a compressed PLY needs",
                 source.name(), element.name, name);
        fields.push_back(property->offset);
    }

    Bytes read(const ByteSource& source, std::uint64_t first, std::size_t count) const {
        return source.read(offset + first * rowSize, count * rowSize);
    }

    /// The record's members must be four bytes each, in the order of `fields`.
    template <typename Record>
    Record gather(const Bytes& rows, std::size_t row) const {
        Record record{};
        for (std::size_t i = 0; i < fields.size(); ++i)
            std::memcpy(reinterpret_cast<std::uint8_t*>(&record) + 4 * i, &rows[row * rowSize + fields[i]],
                        4);
        return record;
    }
};

class CompressedPlyReader final : public ParallelReader {
public:
    CompressedPlyReader(ByteSourcePtr source, const PlyHeader& ply, int maxShDegree)
        : source_(std::move(source)) {
        interpretComments(ply.comments, header_.capture);
        noteUnread(ply);
        header_.maxCount = ply.find("vertex")->count;
        vertices_ = Table(source_, ply, "vertex", header_.maxCount);
        for (const std::string_view name : Vertex::kNames)
            vertices_.addField(*ply.find("vertex"), name, PlyType::u32, *source_);

        chunks_ = Table(source_, ply, "chunk", chunksFor(header_.maxCount));
        const PlyElement& chunk = *ply.find("chunk");
        for (std::size_t i = 0; i < (chunk.find("min_r") ? Chunk::kNames.size() : Chunk::kRequiredNames); ++i)
            chunks_.addField(chunk, Chunk::kNames[i], PlyType::f32, *source_);

        if (const PlyElement* sh = ply.find("sh")) {
            const int stored = shDegreeOf(*sh, *source_);
            header_.shDegree = std::min(stored, maxShDegree);
            sh_ = Table(source_, ply, "sh", header_.maxCount);
            for (std::size_t i = 0; i < 3 * shCoefficientCount(header_.shDegree); ++i)
                sh_.addField(*sh, fmt::format("f_rest_{}", plyShNumber(i, stored)), PlyType::u8, *source_);
        }
    }

private:
    void noteUnread(const PlyHeader& ply) {
        for (const PlyProperty& property : ply.find("vertex")->properties)
            if (std::ranges::count(Vertex::kNames, property.name) == 0)
                header_.capture.unread.push_back(property.name);
        for (const PlyElement& element : ply.elements)
            if (element.name != "chunk" && element.name != "vertex" && element.name != "sh" &&
                element.count > 0)
                header_.capture.unread.push_back("element " + element.name);
    }

    void decode(const SplatBlock& block) const override {
        const std::size_t count = block.items.size();
        const std::uint64_t firstChunk = block.first / kChunkSize;
        const Bytes chunks = chunks_.read(*source_, firstChunk, chunksFor(block.first + count) - firstChunk);
        const Bytes vertices = vertices_.read(*source_, block.first, count);
        const Bytes sh = sh_.read(*source_, block.first, block.shStride > 0 ? count : 0);
        Chunk chunk;
        for (std::size_t i = 0; i < count; ++i) {
            if (i == 0 || (block.first + i) % kChunkSize == 0)
                chunk = chunks_.gather<Chunk>(chunks, (block.first + i) / kChunkSize - firstChunk);
            const auto vertex = vertices_.gather<Vertex>(vertices, i);
            const ByteView shRow =
                block.shStride > 0 ? ByteView(sh).subspan(i * sh_.rowSize, sh_.rowSize) : ByteView();
            // No rotation packs to 0, and no splat has every SH value at -4.
            const bool isZeros =
                (vertex.rotation == 0 && vertex.position == 0) || (!shRow.empty() && isAllZeros(shRow));
            block.items[i] = isZeros ? kBlankSplat : chunk.unpack(vertex);
            for (std::size_t k = 0; k < block.shStride; ++k)
                block.shOf(i)[k] = unpackSh(shRow[sh_.fields[k]]);
        }
    }

    ByteSourcePtr source_;
    Table chunks_;
    Table vertices_;
    Table sh_;
};

std::string elementLines(std::uint64_t count, int shDegree) {
    std::string text = fmt::format("element chunk {}\n", chunksFor(count));
    for (const std::string_view name : Chunk::kNames)
        text += fmt::format("property float {}\n", name);
    text += fmt::format("element vertex {}\n", count);
    for (const std::string_view name : Vertex::kNames)
        text += fmt::format("property uint {}\n", name);
    if (shDegree > 0)
        text += fmt::format("element sh {}\n", count);
    for (std::size_t i = 0; i < 3 * shCoefficientCount(shDegree); ++i)
        text += fmt::format("property uchar f_rest_{}\n", i);
    return text + "end_header\n";
}

void packShByChannel(std::span<const float> sh, std::uint8_t* to) {
    std::array<std::uint8_t, 3 * kMaxShCoefficients> packed{};
    std::ranges::transform(sh, packed.begin(), packSh);
    const std::size_t coefficients = sh.size() / 3;
    for (std::size_t k = 0; k < coefficients; ++k)
        for (std::size_t channel = 0; channel < 3; ++channel)
            to[channel * coefficients + k] = packed[3 * k + channel];
}

/// SH, which is last and largest, goes straight to where it belongs if there is no padding. The vertices wait
/// on disk until the size of what precedes them is known.
class CompressedPlyWriter {
public:
    CompressedPlyWriter(TempFile& file, const StreamHeader& header)
        : file_(file), header_(header), vertices_(file.name()), shOffset_(shOffsetFor(header.maxCount)) {}

    void add(const Splats& splats) {
        const std::size_t stride = splats.shStride();
        const std::size_t padding = splats.empty() ? 0 : chunks_.size() * kChunkSize - rows_;
        // Padding repeats the last splat, without its opacity.
        Vertex blank = last_;
        blank.colour &= ~0xFFU;
        vertexRows_.assign(padding + splats.size(), blank);
        shRows_.resize(vertexRows_.size() * stride);
        std::fill_n(shRows_.begin(), padding * stride, packSh(0));

        const std::size_t firstChunk = chunks_.size();
        chunks_.resize(firstChunk + chunksFor(splats.size()));
        parallelBlocks(splats.size(), kChunkSize, [&](std::size_t begin, std::size_t end) {
            const Chunk chunk = Chunk::around(std::span(splats.items).subspan(begin, end - begin));
            chunks_[firstChunk + begin / kChunkSize] = chunk;
            for (std::size_t i = begin; i < end; ++i) {
                vertexRows_[padding + i] = chunk.pack(splats.items[i]);
                packShByChannel(splats.shOf(i), shRows_.data() + (padding + i) * stride);
            }
        });
        vertices_.append(asBytes(vertexRows_));
        if (stride > 0)
            file_.write(shOffset_ + rows_ * stride, shRows_);
        last_ = vertexRows_.empty() ? last_ : vertexRows_.back();
        rows_ += vertexRows_.size();
        padding_ += padding;
    }

    void finish() {
        if (header_.shDegree > 0 && padding_ > 0)
            file_.replaceHead(0, Bytes(shOffsetFor(rows_) - shOffset_));
        const std::string text = headerText(rows_);
        file_.write(0, asBytes(text));
        file_.write(text.size(), asBytes(chunks_));
        file_.copy(vertices_, 0, vertices_.size(), text.size() + asBytes(chunks_).size());
    }

private:
    std::string headerText(std::uint64_t rows) const {
        const std::string note = padding_ > 0 ? fmt::format("comment {} {}\n", kPaddingNote, padding_) : "";
        return plyPreamble(header_.capture) + note + elementLines(rows, header_.shDegree);
    }

    std::uint64_t shOffsetFor(std::uint64_t rows) const {
        return headerText(rows).size() + chunksFor(rows) * sizeof(Chunk) + rows * sizeof(Vertex);
    }

    TempFile& file_;
    StreamHeader header_;
    std::uint64_t rows_ = 0;
    std::uint64_t padding_ = 0;
    std::vector<Chunk> chunks_;
    TempFile vertices_;
    std::uint64_t shOffset_;
    std::vector<Vertex> vertexRows_;
    Bytes shRows_;
    Vertex last_{};
};

/// Removes the note of how many rows are padding, and returns that number.
std::uint64_t takePaddingNote(PlyHeader& header) {
    const auto note = std::ranges::find_if(
        header.comments, [](const std::string& line) { return line.starts_with(kPaddingNote); });
    if (note == header.comments.end())
        return 0;
    const double rows = parseNumber(trimmed(std::string_view(*note).substr(kPaddingNote.size()))).value_or(0);
    header.comments.erase(note);
    return rows > 0 && rows < static_cast<double>(header.find("vertex")->count)
               ? static_cast<std::uint64_t>(rows)
               : 0;
}

void dropPadding(Splats& batch) {
    std::array<float, 3> previous{NAN};
    removeSplats(batch, [&](std::size_t i) {
        return std::exchange(previous, batch.items[i].position) == batch.items[i].position &&
               batch.items[i].opacity == 0;
    });
}

} // namespace

bool isCompressedPly(const PlyHeader& header) {
    const PlyElement* vertex = header.find("vertex");
    return vertex && vertex->find(Vertex::kNames[0]);
}

std::unique_ptr<SplatReader> openCompressedPly(ByteSourcePtr source, const PlyHeader& header,
                                               const ReadOptions& options) {
    if (header.encoding != PlyEncoding::littleEndian)
        fail(ErrorKind::unsupported, "{}: a compressed PLY must be binary_little_endian", source->name());
    PlyHeader ply = header;
    const std::uint64_t padding = takePaddingNote(ply);
    auto reader = std::make_unique<CompressedPlyReader>(std::move(source), ply, options.maxShDegree);
    if (padding == 0)
        return reader;
    StreamHeader unpadded = reader->header();
    unpadded.levels = {unpadded.maxCount - padding};
    return changed(std::move(reader), unpadded, dropPadding);
}

void writeCompressedPly(SplatReader& reader, TempFile& file, const Job& job) {
    CompressedPlyWriter writer(file, reader.header());
    forEachBatch(reader, job, [&](const Splats& batch) { writer.add(batch); });
    writer.finish();
}

} // namespace stipple::inline formats
