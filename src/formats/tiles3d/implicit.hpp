#pragma once

#include "formats/tiles3d/tileset.hpp"

// Implicit tiling describes a quadtree or an octree whose tiles are listed as bits, in subtree files.

namespace stipple::inline formats::tiles3d {

/// Makes `tile` the root of the tiling that `tiling` describes. `contents` are the templates of its files.
void startImplicit(Tile& tile, const Json& tiling, const std::vector<Json>& contents, const OpenFile& open);

std::vector<Tile> implicitChildrenOf(const Tile& tile, const OpenFile& open);

} // namespace stipple::inline formats::tiles3d
