#pragma once

#include "formats/splat_reader.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline cooking {

/// Writes one .stipple from several, by copying their nodes and making only those above them. `header` is
/// that of the sources read as one stream. Returns false, and writes nothing, unless all that they list is
/// .stipple files that the header describes, and that are at most moved.
bool joinDotStipples(const std::vector<std::string>& sources, const StreamHeader& header, TempFile& file,
                     int effort, const Job& job);

} // namespace stipple::inline cooking
