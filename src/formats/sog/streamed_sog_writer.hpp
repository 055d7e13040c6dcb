#pragma once

#include "formats/sog/streamed_sog_index.hpp"

namespace stipple::inline formats {

/// Returns the text of a lod-meta.json of version 1: the inverse of parseStreamedSogIndex().
std::string formatStreamedSogIndex(const StreamedSogIndex& index);

} // namespace stipple::inline formats
