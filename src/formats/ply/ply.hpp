#pragma once

#include "formats/ply/header.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline formats {

/// Reads splats in any encoding, property order and number type.
std::unique_ptr<SplatReader> openPly(ByteSourcePtr source, const PlyHeader& header,
                                     const ReadOptions& options);

/// Writes the trainer's layout: binary floats, zero normals, opacity as a logit.
void writePly(SplatReader& reader, TempFile& file, const Job& job);

} // namespace stipple::inline formats
