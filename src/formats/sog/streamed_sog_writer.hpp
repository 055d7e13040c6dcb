#pragma once

#include "formats/sog/streamed_sog_index.hpp"

namespace stipple::inline formats {

/// The text of a lod-meta.json of version 1: the inverse of parseStreamedSogIndex().
std::string formatStreamedSogIndex(const StreamedSogIndex& index);

/// The files that the Streamed SOG at `path` is made of, if there is one. Only those in folders named
/// LEVEL_NUMBER beside it are listed, since an index may name anything.
std::vector<std::string> filesOfStreamedSog(const std::string& path);

} // namespace stipple::inline formats
