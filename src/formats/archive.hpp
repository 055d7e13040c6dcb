#pragma once

#include "io/zip.hpp"

#include <array>

namespace stipple::inline formats {

/// A folder or an archive stands for one of these files. An index of levels comes first, since it may have a
/// SOG beside it.
inline constexpr std::array<std::string_view, 3> kIndexNames{"lod-meta.json", "meta.json", "tileset.json"};

/// Returns the ending of a file of splats or of a mesh, in lower case, or nothing for any other file.
std::string_view assetEndingOf(std::string_view path);

/// Returns whether a path's ending promises splats or a mesh.
bool hasAssetName(std::string_view path);

/// Returns the entry that a zip archive stands for: the index of a SOG, or else its one asset. Throws if it
/// has none or several, and says what it does have.
std::string mainEntryOf(const ZipArchive& zip);

} // namespace stipple::inline formats
