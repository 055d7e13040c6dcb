// keep_prefixes INPUT.untoldgs FRACTION OUTPUT.ply
//
// Writes the first part of every chunk, which is what a renderer draws when it is short of budget.

#include "formats/ply/ply.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/file.hpp"
#include "io/opener.hpp"
#include "io/output_set.hpp"

#include <fmt/format.h>

#include <cmath>

int main(int argc, char** argv) try {
    using namespace stipple;
    if (argc != 4)
        throw std::invalid_argument("usage: keep_prefixes INPUT.untoldgs FRACTION OUTPUT.ply");
    const untoldgs::File file(openFile(argv[1]));
    const double fraction = std::clamp(std::stod(argv[2]), 0.0, 1.0);
    Splats kept{.shDegree = file.shDegreeOf(0)};
    for (std::size_t chunk = 0; chunk < file.index().header.chunkCount; ++chunk) {
        const std::size_t first = kept.size();
        const std::uint32_t count = file.entry(0, chunk).splatCount;
        kept.resize(first + count);
        file.decodeChunk(0, chunk, kept, first);
        kept.resize(first + std::lround(fraction * count));
    }
    OutputSet outputs;
    writePly(*readerOver(std::move(kept)), outputs.create(argv[3]), {});
    outputs.commit();
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
