#pragma once

#include "cook/workspace.hpp"
#include "formats/splat_reader.hpp"
#include "io/output_set.hpp"

namespace stipple::inline cooking {

/// Cooks a stream of any length into the tree of a .stipple, and writes that as 3D Tiles. The stream is as
/// FormatLimits::isEastDownNorth says.
void cookTileset(SplatReader& reader, OutputSet& outputs, const std::string& path, bool isPlain, int effort,
                 const Workspace& workspace, const Job& job);

} // namespace stipple::inline cooking
