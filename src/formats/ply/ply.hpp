#pragma once

#include "formats/format_limits.hpp"
#include "formats/ply/header.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline formats {

/// Describes the elements of a PLY that are not its splats, such as cameras or faces. They stay in the file
/// until a writer copies them.
struct PlyElements {
    ByteSourcePtr source;
    PlyHeader header;
    std::vector<std::string> names;

    /// Returns whether the elements still apply to this many splats. One with lists, or with a row for each
    /// splat, may refer to splats by their numbers, so it needs all of them and no others.
    bool suit(std::uint64_t splats) const;
};

inline constexpr FormatLimits kPlyLimits{
    .storesComments = true, .flagsAntialiasing = true, .storesColumns = true, .storesMotion = true};

/// Reads splats in any encoding, property order and number type.
std::unique_ptr<SplatReader> openPly(ByteSourcePtr source, const PlyHeader& header,
                                     const ReadOptions& options, const Job& job);

/// Writes the trainer's layout: binary floats, normals, opacity as a logit. Further columns and elements
/// follow. A clip is written in the sogst dialect.
void writePly(SplatReader& reader, TempFile& file, const Job& job);

} // namespace stipple::inline formats
