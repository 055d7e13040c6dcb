#pragma once

#include "formats/format_limits.hpp"
#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline formats {

/// Returns the finest fixed-point step whose range still holds `bounds`.
double finestSpzStep(const Bounds& bounds, const std::array<float, 3>& position);

/// In a PLY's axes the format says nothing of the sky.
constexpr FormatLimits spzLimits(SpzFrame frame) {
    return {.flagsAntialiasing = true,
            .definesUp = frame == SpzFrame::rub,
            .maxDc = 0.5F / 0.15F,
            .maxSh = 1,
            .minLogScale = -10,
            .maxLogScale = 5.9375F,
            .positionStep = finestSpzStep};
}

/// SPZ has no room for a name, but other writers do not compress as appendGzip() and appendZstd() do: the
/// first ends on two empty blocks, and the second asks for a checksum.
bool isStipplesSpz(const ByteSource& file);

/// Reads versions 1 to 4, turned from the frame that the file names, or else from `options.spzFrame`.
std::unique_ptr<SplatReader> openSpz(const ByteSourcePtr& source, const ReadOptions& options, const Job& job);

/// Works like openSpz() with no change of frame, for SPZ inside glTF.
std::unique_ptr<SplatReader> openSpzAsStored(const ByteSourcePtr& source, int maxShDegree, const Job& job);

/// Writes version 3 or 4 in `frame`. Only a frame that is not the format's own is named in the file, since
/// web viewers refuse that record or warn of it. The reader must have at most INT32_MAX splats.
void writeSpz(SplatReader& reader, TempFile& file, int version, SpzFrame frame, const Job& job);

} // namespace stipple::inline formats
