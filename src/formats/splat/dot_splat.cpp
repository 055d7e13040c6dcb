#include "formats/splat/dot_splat.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {
namespace {

struct Record {
    std::array<float, 3> position;
    std::array<float, 3> scale;
    std::array<std::uint8_t, 4> rgba;
    std::array<std::uint8_t, 4> rotation;
};
static_assert(sizeof(Record) == 32);

// Writers truncate the rotation, so each byte stands for the middle of its step.

Record pack(const Splat& splat) {
    Record record{splat.position};
    for (int i = 0; i < 3; ++i) {
        record.scale[i] = rounded::exp(splat.logScale[i]);
        record.rgba[i] = roundToByte(255 * colourFromDc(splat.dc[i]));
    }
    record.rgba[3] = roundToByte(255 * splat.opacity);
    for (int i = 0; i < 4; ++i)
        record.rotation[i] = roundToByte(std::floor(128 * splat.rotation[i] + 128));
    return record;
}

void unpack(const Record& record, Splat& splat) {
    splat.position = record.position;
    for (int i = 0; i < 3; ++i) {
        splat.logScale[i] = rounded::log(record.scale[i]);
        splat.dc[i] = dcFromColour(unitFromByte(record.rgba[i]));
    }
    splat.opacity = unitFromByte(record.rgba[3]);
    for (int i = 0; i < 4; ++i)
        splat.rotation[i] = 2 * unitFromByte(record.rotation[i]) - 1;
    if (isAllZeros(asBytes(std::span(&record, 1))))
        splat = kBlankSplat;
}

class DotSplatReader final : public ParallelReader {
public:
    explicit DotSplatReader(ByteSourcePtr source)
        : ParallelReader({.maxCount = source->size() / sizeof(Record)}), source_(std::move(source)) {}

private:
    void decode(const SplatBlock& block) const override {
        std::vector<Record> records(block.items.size());
        source_->read(block.first * sizeof(Record), asWritableBytes(records));
        for (std::size_t i = 0; i < records.size(); ++i)
            unpack(records[i], block.items[i]);
    }

    ByteSourcePtr source_;
};

} // namespace

bool looksLikeDotSplat(ByteView head) {
    const std::size_t count = head.size() / sizeof(Record);
    std::size_t plausible = 0;
    for (std::size_t i = 0; i < count; ++i) {
        Splat splat;
        unpack(load<Record>(&head[i * sizeof(Record)]), splat);
        if (std::abs(glm::length(toQuat(splat.rotation)) - 1) < 0.02F && allFinite(splat.position) &&
            std::ranges::all_of(splat.logScale, [](float logScale) { return logScale < 20; }))
            ++plausible;
    }
    return 2 * plausible > count;
}

std::unique_ptr<SplatReader> openDotSplat(ByteSourcePtr source) {
    if (source->size() % sizeof(Record) != 0)
        fail(ErrorKind::corrupt, "{}: cut short: a .splat file has 32 bytes a splat, but {} are left over",
             source->name(), source->size() % sizeof(Record));
    return std::make_unique<DotSplatReader>(std::move(source));
}

void writeDotSplat(SplatReader& reader, TempFile& file, const Job& job) {
    std::vector<Record> records;
    forEachBatch(reader, job, [&](const Splats& batch) {
        records.resize(batch.size());
        parallelBlocks(batch.size(), 4096, [&](std::size_t begin, std::size_t end) {
            std::transform(batch.items.data() + begin, batch.items.data() + end, &records[begin], pack);
        });
        file.append(asBytes(records));
    });
}

} // namespace stipple::inline formats
