#pragma once

#include "formats/splat_reader.hpp"
#include "io/byte_source.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline formats {

/// Reads versions 1 to 4, turned from the frame that the file names, or else from `options.spzFrame`.
std::unique_ptr<SplatReader> openSpz(const ByteSourcePtr& source, const ReadOptions& options, const Job& job);

/// The same with no change of frame, for SPZ inside glTF.
std::unique_ptr<SplatReader> openSpzAsStored(const ByteSourcePtr& source, int maxShDegree, const Job& job);

/// Writes version 3 or 4 in `frame`, and names that frame in the file. The reader must have no origin,
/// and at most INT32_MAX splats.
void writeSpz(SplatReader& reader, TempFile& file, int version, SpzFrame frame, const Job& job);

} // namespace stipple::inline formats
