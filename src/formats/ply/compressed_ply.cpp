#include "formats/ply/compressed_ply.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/sh.hpp"
#include "core/splat_arrays.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/ply/compressed_ply_codec.hpp"
#include "formats/ply/rows.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {
namespace {

using namespace compressed;

constexpr std::size_t kChunkSize = kCompressedPlyChunkSize;

std::uint64_t chunksFor(std::uint64_t count) {
    return (count + kChunkSize - 1) / kChunkSize;
}

/// The rows of one element, and where the wanted properties lie in them.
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

    /// For records whose members are four bytes each, in the order of `fields`.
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
        : ParallelReader(interpretComments(ply.comments)), source_(std::move(source)) {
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
            block.items[i] = chunk.unpack(vertices_.gather<Vertex>(vertices, i));
            for (std::size_t k = 0; k < block.shStride; ++k)
                block.shOf(i)[k] = unpackSh(sh[i * sh_.rowSize + sh_.fields[k]]);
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

/// The three elements are filled side by side.
class CompressedPlyWriter {
public:
    CompressedPlyWriter(TempFile& file, std::uint64_t count)
        : file_(file), chunksOffset_(file.size()),
          verticesOffset_(chunksOffset_ + chunksFor(count) * sizeof(Chunk)),
          shOffset_(verticesOffset_ + count * sizeof(Vertex)) {}

    /// Writes the first `count` of `splats`: whole chunks, unless they are the last.
    void add(const Splats& splats, std::size_t count) {
        const std::size_t stride = splats.shStride();
        chunks_.resize(chunksFor(count));
        vertices_.resize(count);
        sh_.resize(count * stride);
        parallelBlocks(count, kChunkSize, [&](std::size_t begin, std::size_t end) {
            const Chunk chunk = Chunk::around(std::span(splats.items).subspan(begin, end - begin));
            chunks_[begin / kChunkSize] = chunk;
            for (std::size_t i = begin; i < end; ++i) {
                vertices_[i] = chunk.pack(splats.items[i]);
                packShByChannel(splats.shOf(i), sh_.data() + i * stride);
            }
        });
        write(chunksOffset_, asBytes(chunks_));
        write(verticesOffset_, asBytes(vertices_));
        write(shOffset_, sh_);
    }

private:
    void write(std::uint64_t& offset, ByteView bytes) {
        file_.write(offset, bytes);
        offset += bytes.size();
    }

    TempFile& file_;
    std::uint64_t chunksOffset_;
    std::uint64_t verticesOffset_;
    std::uint64_t shOffset_;
    std::vector<Chunk> chunks_;
    std::vector<Vertex> vertices_;
    Bytes sh_;
};

} // namespace

bool isCompressedPly(const PlyHeader& header) {
    const PlyElement* vertex = header.find("vertex");
    return vertex && vertex->find(Vertex::kNames[0]);
}

std::unique_ptr<SplatReader> openCompressedPly(ByteSourcePtr source, const PlyHeader& header,
                                               const ReadOptions& options) {
    if (header.encoding != PlyEncoding::littleEndian)
        fail(ErrorKind::unsupported, "{}: a compressed PLY must be binary_little_endian", source->name());
    return std::make_unique<CompressedPlyReader>(std::move(source), header, options.maxShDegree);
}

void writeCompressedPly(SplatReader& reader, TempFile& file, const Job& job) {
    const StreamHeader& header = reader.header();
    file.append(asBytes(plyPreamble(header, job) + elementLines(header.maxCount, header.shDegree)));
    CompressedPlyWriter writer(file, header.maxCount);
    Splats waiting;
    forEachBatch(reader, job, [&](Splats& batch) {
        if (!waiting.empty()) {
            appendSplats(waiting, batch);
            std::swap(waiting, batch);
        }
        const std::size_t whole = batch.size() - batch.size() % kChunkSize;
        writer.add(batch, whole);
        waiting = emptyLike(batch);
        appendSplats(waiting, batch, whole, batch.size());
    });
    writer.add(waiting, waiting.size());
}

} // namespace stipple::inline formats
