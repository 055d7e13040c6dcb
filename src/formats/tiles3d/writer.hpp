#pragma once

#include "formats/dot_stipple/file.hpp"
#include "formats/spz/spz.hpp"
#include "io/output_set.hpp"

namespace stipple::inline formats::tiles3d {

/// All other files of a tileset that Stipple writes lie in this folder beside it.
inline constexpr std::string_view kOwnFolder = "tiles/";

constexpr FormatLimits limitsOf(bool isPlain) {
    FormatLimits limits = isPlain ? FormatLimits{} : spzLimits(SpzFrame::rdf);
    limits.maxShDegree = 3;
    limits.storesComments = limits.placesOrigin = limits.flagsAntialiasing = limits.isEastDownNorth = true;
    // Each tile has a zero of its own.
    limits.positionStep = nullptr;
    return limits;
}

/// Returns a GLB of the splats, which are relative to the capture's origin. Its scratch files lie beside
/// `path`.
Bytes encodeTile(Splats splats, bool isPlain, const std::string& path);

/// Adds `path`, its external tilesets and its tiles to `outputs`. The tree's content is that of encodeTile(),
/// and lies in `scratch`.
void writeTileset(const dot_stipple::StoredTree& tree, TempFile& scratch, const StreamHeader& header,
                  bool isPlain, OutputSet& outputs, const std::string& path, const Job& job);

/// Returns the files in kOwnFolder that a tileset on this machine names.
std::vector<std::string> ownFilesOf(const std::string& path);

} // namespace stipple::inline formats::tiles3d
