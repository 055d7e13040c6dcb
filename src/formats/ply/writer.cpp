#include "core/parallel.hpp"
#include "formats/ply/ply.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>

namespace stipple::inline formats {
namespace {

constexpr std::size_t kFloatsBesideSh = 17;

std::string vertexElement(std::uint64_t count, int shDegree) {
    std::string text = fmt::format("element vertex {}\n", count);
    const auto addNumbered = [&](std::string_view name, std::size_t numbers) {
        for (std::size_t i = 0; i < numbers; ++i)
            text += fmt::format("property float {}_{}\n", name, i);
    };
    for (const char* name : {"x", "y", "z", "nx", "ny", "nz"})
        text += fmt::format("property float {}\n", name);
    addNumbered("f_dc", 3);
    addNumbered("f_rest", 3 * shCoefficientCount(shDegree));
    text += "property float opacity\n";
    addNumbered("scale", 3);
    addNumbered("rot", 4);
    return text + "end_header\n";
}

void encodeRow(const Splat& splat, std::span<const float> sh, float* row) {
    row = std::ranges::copy(splat.position, row).out;
    row = std::fill_n(row, 3, 0.0F);
    row = std::ranges::copy(splat.dc, row).out;
    for (std::size_t channel = 0; channel < 3; ++channel)
        for (std::size_t i = channel; i < sh.size(); i += 3)
            *row++ = sh[i];
    *row++ = logitOf(splat.opacity);
    row = std::ranges::copy(splat.logScale, row).out;
    std::ranges::copy(splat.rotation, row);
}

} // namespace

void writePly(SplatReader& reader, TempFile& file, const Job& job) {
    const StreamHeader& header = reader.header();
    const std::string preamble = plyPreamble(header, job);
    const std::string provisional = preamble + vertexElement(header.maxCount, header.shDegree);
    file.append(asBytes(provisional));

    const std::size_t stride = kFloatsBesideSh + 3 * shCoefficientCount(header.shDegree);
    std::uint64_t count = 0;
    std::vector<float> rows;
    forEachBatch(reader, job, [&](const Splats& batch) {
        rows.resize(batch.size() * stride);
        parallelBlocks(batch.size(), 2048, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i)
                encodeRow(batch.items[i], batch.shOf(i), &rows[i * stride]);
        });
        file.append(asBytes(rows));
        count += batch.size();
    });
    file.replaceHead(provisional.size(), asBytes(preamble + vertexElement(count, header.shDegree)));
}

} // namespace stipple::inline formats
